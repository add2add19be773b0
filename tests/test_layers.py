"""Imports point one way, and the command starts without the heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import sida
from sida.methods import catalogue

LIBRARY = Path(sida.__file__).parent
LAYERS = (
    *("version", "preprocess", "core", "io", "labels", "harmonise", "model", "methods"),
    *("benchmark", "changes", "export", "report", "pipeline", "api", "commands", "cli"),
    *("datasets", "pl", "__init__"),
)


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_layer_imports_only_from_those_before_it():
    for path in LIBRARY.rglob("*.py"):
        own = LAYERS.index(path.relative_to(LIBRARY).parts[0].removesuffix(".py"))
        for name in imported(path):
            top, layer, *_ = [*name.split("."), ""]
            assert top != "snakemake" or path.parent.name == "commands", path
            assert top != "sida" or LAYERS.index(layer) <= own, f"{path} imports {name}"


def test_help_loads_no_scientific_library():
    code = "import sys, sida.cli; sida.cli.parser().format_help(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sida.commands.integrate" in loaded
    assert not {"numpy", "pandas", "torch", "snakemake"} & set(loaded)


def test_the_page_and_its_score_figures_load_no_library_of_statistics():
    code = "import sys, sida.report.page, sida.report.figures.heatmaps, sida.report.figures.scores"
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    assert not {b"sklearn", b"seaborn", b"scipy.stats"} & set(loaded.split())


def test_no_module_knows_a_method_by_name():
    """But for the registry's constants, and the methods' own modules."""
    names = set(catalogue.registry()) - {"sida"}  # which is the package's name too
    rules = [path.read_text() for path in LIBRARY.parent.glob("rules/*.smk")]
    assert rules and not [name for name in names for text in rules if f'"{name}"' in text]
    for path in [*LIBRARY.rglob("*.py"), *LIBRARY.parent.glob("scripts/**/*.py")]:
        if "methods" not in path.parts:
            nodes = ast.walk(ast.parse(path.read_text()))
            assert not names & {n.value for n in nodes if isinstance(n, ast.Constant)}, path
