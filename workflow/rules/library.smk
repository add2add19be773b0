# Where the library is. As a remote module the workflow has no folder, so its files are fetched.
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def fetched_workflow():
    names = Path(workflow.source_path("../files.txt")).read_text().splitlines()
    files = {}
    for name in names:
        files[name] = Path(workflow.source_path(f"../../{name}")).read_bytes()
    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    folder = Path(".snakemake", "sida", digest).resolve()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        scratch.rename(folder)
    return folder / "workflow"


WORKFLOW = Path(str(workflow.current_basedir)).parent
if not (WORKFLOW / "scripts").is_dir():
    WORKFLOW = fetched_workflow()
sys.path.insert(0, str(WORKFLOW))

# The pin files name their packages under this, so that they follow a site's mirror.
CHANNELS = "SIDA_CONDA_CHANNELS"
if workflow.deployment_settings.deployment_method and CHANNELS not in os.environ:
    if shutil.which("conda"):
        shown = subprocess.check_output(["conda", "config", "--show", "channel_alias"], text=True)
        os.environ[CHANNELS] = shown.partition("channel_alias:")[2].strip().rstrip("/")
