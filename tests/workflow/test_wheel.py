"""The pip route, from a wheel installed outside the checkout."""

import copy
import sys
import sysconfig
from pathlib import Path

import pytest
from projects import ROOT, SMALL, check_small_study, configure, planned, run

pytestmark = [pytest.mark.workflow, pytest.mark.xdist_group("wheel")]


@pytest.fixture(scope="module")
def sida(tmp_path_factory):
    """A new env with the wheel alone. Its dependencies are borrowed, but not the editable link."""
    home = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", home / "env")
    python = home / "env/bin/python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *home.glob("*.whl")
    )
    (packages,) = home.glob("env/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return python.with_name("sida")


@pytest.fixture(scope="module")
def library(sida):
    found = run(sida.with_name("python"), "-c", "import sida; print(sida.__path__[0])", cwd="/")
    assert Path(found.strip()).is_relative_to(sida.parents[1])
    return Path(found.strip())


@pytest.fixture(scope="module")
def finished(sida, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work") / "my project"
    run(sida, "init", folder)
    configure(folder, SMALL)
    run(sida, "run", cwd=folder)
    return folder


@pytest.fixture
def project(finished):
    yield finished
    configure(finished, SMALL)


def test_the_demo_data_and_the_type_marker_are_installed(sida, library):
    code = "import sida; print(sida.datasets.pancreas('both').shape)"
    assert "(2306, 3000)" in run(sida.with_name("python"), "-c", code, cwd="/")
    assert (library / "py.typed").exists()


def test_numbers(project):
    check_small_study(project / "results/demo")


def test_a_second_run_does_nothing(sida, project):
    assert "Nothing to be done" in run(sida, "run", cwd=project)


def test_init_keeps_an_edited_config(sida, project):
    before = (project / "config/config.yaml").read_text()
    assert "overwrites nothing" in run(sida, "init", project, succeeds=False)
    assert (project / "config/config.yaml").read_text() == before


@pytest.mark.parametrize(
    ("file", "rerun", "kept"),
    [
        ("report/figures/scores.py", {"metrics_table": 1, "report_page": 1}, ["fit", "metrics"]),
        ("methods/networks/sida.py", {"fit": 1, "metrics": 1}, ["preprocess", "scoreboard"]),
        ("benchmark/mapping/backproject.py", {"map_folds": 4}, ["fit", "metrics"]),
    ],
)
def test_an_edit_reruns_what_uses_that_code_and_no_more(sida, library, project, file, rerun, kept):
    original = (library / file).read_text()
    (library / file).write_text(original + "EDITED = True\n")
    try:
        jobs = planned(project, sida=sida)
    finally:
        (library / file).write_text(original)
    assert jobs.items() >= rerun.items()
    assert not jobs.keys() & set(kept)


def test_a_new_method_reruns_no_other(sida, project):
    config = copy.deepcopy(SMALL)
    config["collections"]["demo"]["methods"].append("limma")
    configure(project, config)
    jobs = planned(project, sida=sida)
    assert jobs["fit"] == jobs["metrics"] == 1
    assert not jobs.keys() & {"harmonise", "preprocess", "scoreboard", "map_folds"}


def test_a_new_collection_reruns_nothing_of_the_old(sida, project):
    demo = SMALL["collections"]["demo"]
    configure(project, {"collections": {"demo": demo, "twin": demo}})
    assert planned(project, sida=sida) == planned(project, "--config", "only=twin", sida=sida)


def test_a_new_query_retrains_nothing(sida, project):
    config = copy.deepcopy(SMALL)
    config["collections"]["demo"]["queries"] = {"new": {"path": "resources/demo/baron_mouse.h5ad"}}
    configure(project, config)
    expected = {"query", "queries_table", "provenance", "report_page"}
    assert planned(project, sida=sida).keys() - {"check"} == expected


def test_snakemakes_report_has_the_captions(sida, project):
    run(sida, "run", "--report", "snakemake.html", cwd=project)
    assert "The six metrics of Sun and Qiu" in (project / "snakemake.html").read_text()


def test_a_methods_threads_reach_its_job(sida, project):
    configure(project, SMALL | {"threads": {"sida": 3}})
    target = "results/demo/work/fits/sida/given.7.npz"
    assert "threads: 3" in run(sida, "run", "--dry-run", "--cores", 8, target, cwd=project)
