import doctest
import runpy
from pathlib import Path

import numpy as np
import pytest

import sida
from synthetic import as_anndata, make_cells

ROOT = Path(__file__).parents[1]


def test_the_api_page_is_current_and_its_examples_run(tmp_path, monkeypatch):
    page = runpy.run_path(str(ROOT / "scripts/api_reference.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text() == page, "run scripts/api_reference.py"
    monkeypatch.chdir(tmp_path)
    names = {"sida": sida, "adata": as_anndata(make_cells()), "query": as_anndata(make_cells())}
    outcome = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False, globs=names)
    assert outcome.attempted > 5
    assert not outcome.failed


def test_key_added_keeps_two_runs_of_one_method_apart(tmp_path):
    adata, model = as_anndata(make_cells()), tmp_path / "atlas.sida"
    sida.integrate(adata, "batch", "cell_type", seed=1)
    first = adata.obsm["X_sida_plus"].copy()
    sida.integrate(adata, "batch", "cell_type", key_added="X_other", model=model, as_batch="b0")
    np.testing.assert_array_equal(adata.obsm["X_sida_plus"], first)
    assert {key: run["seed"] for key, run in adata.uns["sida"].items()} == {
        "sida_plus": 1,
        "X_other": 0,
    }
    mapped = sida.Reference.load(model).map(as_anndata(make_cells()), "b0", key_added="X_atlas")
    assert list(mapped.obsm) == ["X_atlas"]
    with pytest.raises(sida.InputError, match="without '/'"):
        sida.integrate(adata, "batch", key_added="a/b")


def test_evaluate_hands_a_function_only_what_it_may_see():
    adata, seen = as_anndata(make_cells(sizes=(200, 200))), []
    adata.obs["copy"] = adata.obs["cell_type"]

    def copy_labels(cells):
        seen.append(list(cells.obs))
        codes = cells.obs["cell_type"].cat.codes.to_numpy()
        return np.eye(20)[codes] + np.random.default_rng(0).normal(0, 0.01, (400, 20))

    cheat, honest = (
        sida.evaluate(adata, "batch", "cell_type", method).set_index("metric")["value"]
        for method in (copy_labels, "sida_plus")
    )
    assert seen == [["batch", "cell_type"]] * 7
    assert cheat["hidden"] < 0.5 < 0.95 < honest[["hidden", "noisy", "lumped"]].min()
    assert len(honest) == 9
    with pytest.raises(sida.InputError, match="400 rows"):
        sida.evaluate(adata, "batch", "cell_type", lambda cells: np.zeros((3, 2)))
