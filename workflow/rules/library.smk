# Where the library and the envs are. As a remote module the workflow has no folder, so its files
# are fetched.
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def stored(files):
    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    folder = Path(".snakemake", "sida", digest).resolve()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        scratch.rename(folder)
    return folder


def fetched_workflow():
    files = {}
    for name in Path(workflow.source_path("../files.txt")).read_text().splitlines():
        files[name] = Path(workflow.source_path(f"../../{name}")).read_bytes()
    return stored(files) / "workflow"


def envs_of_this_site(folder):
    """Explicit pins need whole URLs. Ours get them here, so that they follow a site's mirror."""
    key = "SIDA_CONDA_CHANNELS"
    if key not in os.environ:
        shown = subprocess.check_output(["conda", "config", "--show", "channel_alias"], text=True)
        os.environ[key] = shown.partition("channel_alias:")[2].strip().rstrip("/")
    files = {}
    for path in sorted(folder.glob("*.*")):
        files[path.name] = path.read_text().replace(f"${key}", os.environ[key]).encode()
    return stored(files)


WORKFLOW = Path(str(workflow.current_basedir)).parent
if not (WORKFLOW / "scripts").is_dir():
    WORKFLOW = fetched_workflow()
sys.path.insert(0, str(WORKFLOW))

ENVS = WORKFLOW.parent / "envs"
if workflow.deployment_settings.deployment_method and shutil.which("conda"):
    ENVS = envs_of_this_site(ENVS)
