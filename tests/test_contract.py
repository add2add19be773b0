"""What every registered method must do."""

from importlib import import_module

import numpy as np
import pytest

import sida
from sida.core.cells import Cells, Expression
from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.methods import catalogue, runner
from sida.version import VERSION
from synthetic import as_anndata, make_cells


def brief(method):
    """Training cut to a few steps."""
    return {key: 3 for key in method.settings if key.endswith(("steps", "epochs"))}


@pytest.fixture(params=catalogue.methods().values(), ids=lambda method: method.name)
def method(request):
    if not runner.is_available(request.param):
        pytest.skip(f"runs in the {request.param.env} env")
    return request.param


def embed(method, cells, seed=0):
    return runner.run_method(method.name, cells, Run(seed), brief(method)).embedding


def test_the_output_records_how_it_was_made():
    adata = as_anndata(make_cells())
    sida.integrate(adata, "batch", "cell_type", "limma", seed=4, settings={"dimensions": 5})
    made = {"version": VERSION, "batch_key": "batch", "label_key": "cell_type", "seed": 4}
    made["condition_key"] = ""
    record = adata.uns["sida"]["limma"]
    assert {key: record[key] for key in made} == made
    assert record["settings"] == {"dimensions": 5}


def test_the_registry_gives_every_keyword_and_no_other(method):
    """A default hidden in the code, or a setting that is swallowed unread, would pass silently."""
    integrate = import_module(method.module_path).integrate
    cells, settings = make_cells(), {**method.configured(brief(method)), **method.fixed}
    for wrong in [
        settings | {"unread": 1},
        *({key: settings[key] for key in settings.keys() - {left_out}} for left_out in settings),
    ]:
        with pytest.raises(TypeError, match="keyword"):
            integrate(cells, Run(), **wrong)


def test_repeatable_in_input_order_and_input_untouched(method):
    twins = np.r_[0:220, 0:30]  # the last cells repeat the first; types and batches are interleaved
    cells = make_cells(batch_effect=0.1).subset(twins)
    values, labels = cells.expression.values.copy(), cells.labels.copy()
    logged, pcs = cells.expression.logged.copy(), cells.expression.pcs.copy()
    embedding = embed(method, cells)

    np.testing.assert_array_equal(
        embedding, embed(method, make_cells(batch_effect=0.1).subset(twins))
    )
    alike, unlike = (
        np.linalg.norm(embedding[:30] - embedding[n : n + 30], axis=1) for n in (220, 30)
    )
    assert alike.mean() < 0.5 * unlike.mean()
    assert (cells.expression.values != values).nnz == 0 == (cells.expression.logged != logged).nnz
    np.testing.assert_array_equal(cells.expression.pcs, pcs)
    np.testing.assert_array_equal(cells.labels, labels)


def test_tiny_batches_unlabelled_cells_and_an_empty_cell(method):
    whole = make_cells(sizes=(1, 12, 49, 51, 80))
    values = whole.expression.values.tolil()
    values[5] = 0
    labels = np.where(
        (whole.expression.batches == "b2") | (np.arange(193) % 5 == 0), "", whole.labels
    )
    cells = Cells(
        Expression(values.tocsr(), whole.expression.genes, whole.expression.batches), labels
    )
    embedding = embed(method, cells)
    assert len(embedding) == 193
    assert embedding.std(axis=0).max() > 0


def test_one_batch(method):
    assert len(embed(method, make_cells(sizes=(70,)))) == 70


@pytest.mark.parametrize(
    ("name", "expected"), [("harmony", {""}), ("sida", {"T"}), ("sida_plus", {"T", "CD4"})]
)
def test_a_method_is_handed_only_the_labels_that_it_may_see(monkeypatch, name, expected):
    seen = set()

    def spy(cells, run, **settings):
        seen.update(cells.labels)
        return Result(np.zeros((len(cells), 2)))

    monkeypatch.setattr(import_module(catalogue.method(name).module_path), "integrate", spy)
    expression = make_cells(sizes=(2, 2)).expression
    labels = np.where(expression.batches == "b0", "T", "CD4")
    runner.run_method(name, Cells(expression, labels, {"CD4": "T"}), Run())
    assert seen == expected


@pytest.mark.parametrize("name", ["seurat", "scvi", "scanvi"])
def test_a_method_that_is_not_installed_says_how_to_get_it(monkeypatch, name):
    monkeypatch.setattr(runner.shutil, "which", lambda program: None)
    monkeypatch.setattr(runner.importlib.util, "find_spec", lambda module: None)
    with pytest.raises(InputError, match="--use-conda"):
        runner.run_method(name, make_cells(), Run())


@pytest.mark.parametrize(
    "changes",
    [{"stepz": 1}, {"minibatch": 0}, {"steps": 1.5}, {"steps": "9"}, {"learning_rate": -1.0}],
)
def test_impossible_settings_are_refused(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        catalogue.method("sida").configured(changes)


def test_names_that_no_two_batches_share(method):
    """The scoreboard gives every method such labels."""
    cells = make_cells()
    own = np.char.add(cells.labels, cells.expression.batches)
    assert len(embed(method, cells.with_labels(own))) == len(cells)
