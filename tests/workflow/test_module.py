"""The workflow as a remote module, which is how snakedeploy installs it."""

import shutil
import sys
import sysconfig

import pytest
from projects import ROOT, configure, run, table

from data_input import made

pytestmark = [pytest.mark.workflow, pytest.mark.xdist_group("tutorial")]


def test_a_module_from_git_needs_no_installed_package_and_watches_a_matrix_s_lists(tmp_path):
    source, project = tmp_path / "source", tmp_path / "project"
    for folder in ("workflow", "envs"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init",), ("add", "."), (*identity, "commit", "-m", "copy"), ("tag", "v1")):
        run("git", *words, cwd=source)
    shutil.rmtree(source / "workflow")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    made.triplet(made.cells(genes=250), project / "in")
    made.put(project / "s.csv", "dataset,path\nx,in/matrix.mtx\n")
    configure(project, {"collections": {"c": {"samples": "s.csv", "methods": []}}})
    made.put(
        project / "workflow/Snakefile",
        'configfile: "config/config.yaml"\n'
        f'module atlas:\n    snakefile: gitfile("{source}", path="workflow/Snakefile", tag="v1")\n'
        "    config: config\nuse rule * from atlas\n",
    )
    snakemake = (tmp_path / "env/bin/python", "-m", "snakemake", "--cores", 1)
    assert "report_page" in run(*snakemake, "--dry-run", cwd=project)
    ledger = (*snakemake, "results/c/tables/ledger.tsv")
    run(*ledger, cwd=project)
    assert "counts" in set(table(project / "results/c", "ledger")["item"])
    assert "Nothing to be done" in run(*ledger, cwd=project)
    genes = project / "in/features.tsv"
    genes.write_text(genes.read_text().replace("\tG", "\tNEW"))
    assert "harmonise" in run(*ledger, "--dry-run", cwd=project)
