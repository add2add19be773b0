"""The conda route, with real conda-forge envs and the checkout's Snakefile."""

import ast
import os
import re
import sys
from pathlib import Path

import pytest
from projects import ROOT, SIDA, SMALL, check_small_study, configure, run

from sida.methods import catalogue

pytestmark = [pytest.mark.workflow, pytest.mark.conda, pytest.mark.xdist_group("conda")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """SIDA_TEST_CONDA names a folder in which the envs are kept between runs."""
    folder = Path(os.environ.get("SIDA_TEST_CONDA") or tmp_path_factory.mktemp("conda"))
    if not (folder / "launcher/bin/snakemake").exists():
        run("micromamba", "create", "-y", "-p", folder / "launcher", "-f", "envs/launcher.yaml")
    return folder


@pytest.fixture
def snakemake(home, tmp_path):
    run(SIDA, "init", tmp_path)
    options = [
        "--use-conda",
        "--conda-prefix",
        home / "conda",
        "--cores",
        2,
        "--directory",
        tmp_path,
    ]
    return lambda *more: run("snakemake", *options, *more, path=home / "launcher/bin")


def test_numbers(snakemake, tmp_path):
    configure(tmp_path, SMALL)
    assert "Failed to install" not in snakemake()
    check_small_study(tmp_path / "results/demo")
    assert "Nothing to be done" in snakemake()


def imports_of_scripts():
    for path in (ROOT / "workflow/scripts").rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield path.stem, ast.unparse(node)


@pytest.mark.parametrize("name", ["core", "scvi", "seurat"])
def test_an_env_holds_all_that_its_rules_need(snakemake, home, tmp_path, name):
    """Under Snakemake, a package that an env lacks can come unnoticed from the launcher."""
    methods = [entry for entry in catalogue.methods().values() if entry.env == name]
    demo = {"samples": SMALL["collections"]["demo"]["samples"], "methods": [methods[0].name]}
    configure(tmp_path, {"collections": {"demo": demo}})
    assert "Failed to install" not in snakemake("--conda-create-envs-only")
    pins = re.findall(r"#\w+", (ROOT / f"envs/{name}.linux-64.pin.txt").read_text())
    env = next(
        path.parent / path.name.removesuffix(".pin.txt")
        for path in (home / "conda").glob("*.pin.txt")
        if re.findall(r"#\w+", path.read_text()) == pins
    )

    lines = [line for script, line in imports_of_scripts() if name == "core" or script == "fit"]
    lines.append("import dask.array")
    modules = [*methods, *(catalogue.classifiers().values() if name == "core" else [])]
    lines += [f"import {entry.module_path}" for entry in modules]
    if name == "core":  # imported where they are first used
        lines.append(
            "import formulaic_contrasts, openTSNE, openpyxl, pooch, pynndescent, rdata, umap, zarr"
        )
    python = ("env", f"PYTHONPATH={ROOT / 'workflow'}:{tmp_path / 'tools'}", env / "bin/python")
    run(*python, "-c", "\n".join(lines))

    if name != "core":
        run(sys.executable, "-m", "pip", "install", "--target", tmp_path / "tools", "pytest")
        chosen = " or ".join(entry.name for entry in methods)
        output = run(
            *python,
            *("-m", "pytest", "--noconftest", "-p", "no:cacheprovider", "-k", chosen),
            "tests/test_contract.py",
            path=env / "bin",
        )
        assert "skipped" not in output


GRES = ["--set-resources", "fit_on_gpu:gpu=0", "fit_on_gpu:gres='gpu:1'"]


@pytest.mark.parametrize(("options", "gpu"), [([], "--gpus=1"), (GRES, "--gres=gpu:1")])
def test_what_reaches_sbatch(snakemake, home, tmp_path, options, gpu):
    """SLURM's programs are stand-ins, and this `sbatch` notes its arguments and refuses the job."""
    configure(tmp_path, SMALL | {"device": "cuda"})
    snakemake("results/demo/work/reductions.npz", "results/demo/work/cells.h5ad")
    calls, programs = tmp_path / "calls", tmp_path / "programs"
    programs.mkdir()
    bodies = dict.fromkeys(("sacct", "sacctmgr", "scancel", "scontrol", "squeue", "sinfo"), "")
    for name, body in (bodies | {"sbatch": f'echo "$@" >> {calls}; exit 1'}).items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    run(
        *("snakemake", "--directory", tmp_path, "--conda-prefix", home / "conda"),
        *(f"results/demo/work/fits/{name}/given.0.npz" for name in ("harmony", "sida")),
        *("--profile", tmp_path / "config/profiles/slurm", "--slurm-no-account"),
        *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", 1),
        *("--default-resources", "slurm_partition=big", *options),
        path=f"{programs}{os.pathsep}{home / 'launcher/bin'}",
        succeeds=False,
    )
    lines = calls.read_text().splitlines()
    network = [line for line in lines if "_sida_given" in line]
    assert all(" -p big " in line for line in lines)
    assert all(re.findall(r"--g(?:pus|res)\S+", line) == [gpu] for line in network)
    assert not any(re.findall("--g(?:pus|res)", line) for line in set(lines) - set(network))
    for flag in ("--mem", "-t"):
        first, *retries = (int(re.search(f" {flag} (\\d+)", line)[1]) for line in network)
        assert retries == [2 * first, 4 * first]
