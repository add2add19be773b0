"""What an installer, an editor and other systems see of the package."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from rlcompleter import Completer

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import sida

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "workflow/sida"
TREES = {path: ast.parse(path.read_bytes()) for path in LIBRARY.rglob("*.py")}
UNIX_ONLY = {"curses", "fcntl", "grp", "pty", "pwd", "readline", "resource", "termios", "tty"}
DISTRIBUTIONS = {"scvi": ["scvi-tools"], "scib_metrics": ["scib-metrics"]}


def packages(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    optional = [line for name in extras.keys() - {"dev", "docs"} for line in extras[name]]
    declared = {canonicalize_name(Requirement(r).name) for r in project["dependencies"] + optional}
    imported = {name for tree in TREES.values() for name in packages(ast.walk(tree))}
    providers = packages_distributions() | DISTRIBUTIONS
    for name in imported - sys.stdlib_module_names - {"sida"}:
        assert declared & set(map(canonicalize_name, providers.get(name, [name]))), name


def test_no_module_needs_unix_to_load():
    for path, tree in TREES.items():
        assert not UNIX_ONLY & set(packages(tree.body)), path


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_standard_library_is_used_as_other_systems_have_it(platform, tmp_path):
    """mypy knows which functions each system lacks, and follows checks of `sys.platform`."""
    options = ["--platform", platform, "--no-site-packages", "--cache-dir", tmp_path]
    command = [sys.executable, "-m", "mypy", *options, LIBRARY]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert f"{len(TREES)} source files" in printed
    assert not re.findall(r".*error: Module .*has no attribute.*", printed)


def test_text_is_read_as_utf8_whatever_the_systems_default():
    for path, tree in TREES.items():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if getattr(call.func, "attr", "") == "read_text":
                assert call.args or "encoding" in [word.arg for word in call.keywords], (
                    f"{path}:{call.lineno}"
                )


def test_tab_completion_and_editors_find_every_public_name():
    public = set(sida.__all__) - {"__version__"}
    offered = Completer({"sida": sida}).attr_matches("sida.")
    assert {match.removeprefix("sida.").rstrip("()") for match in offered} == public
    assert all(getattr(sida, name) for name in public)
    imports = [n for n in ast.walk(TREES[LIBRARY / "__init__.py"]) if isinstance(n, ast.ImportFrom)]
    assert public <= {alias.name for node in imports for alias in node.names}


def test_the_demo_data():
    both = sida.datasets.pancreas("both")
    assert both.obs_names.is_unique
    assert both.obs.groupby("species", observed=True)["batch"].nunique().tolist() == [4, 2]
    mice = sida.datasets.pancreas("mouse")
    assert (both[mice.obs_names].X != mice.X).nnz == 0
    with pytest.raises(sida.InputError, match="'human', 'mouse' or 'both'"):
        sida.datasets.pancreas("rat")
