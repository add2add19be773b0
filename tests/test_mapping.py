from importlib.metadata import version

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from sida.benchmark.fit import fit
from sida.benchmark.holdouts import chosen_batches, folds
from sida.benchmark.mapping import routes
from sida.benchmark.mapping.anchors import anchor_weights, find_anchors
from sida.benchmark.mapping.backproject import back_project
from sida.benchmark.mapping.ingest import transfer_labels
from sida.core import neighbours
from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Run
from sida.methods.runner import run_method
from synthetic import make_cells


def test_weights_worked_by_hand():
    points = np.array([[0.0], [1], [2], [4]])
    weights = anchor_weights(points, np.array([1, 2, 3]), np.array([1, 0.5, 1]), 3).toarray()[0]
    raw = np.array([1 - np.exp(-0.75 * 1 / 4), 1 - np.exp(-0.5 * 0.5 / 4), 0])
    np.testing.assert_allclose(weights, raw / raw.sum())


def test_anchors_are_mutual():
    anchors = find_anchors(np.array([[0.0], [1], [10]]), np.array([[10.4], [0.9], [12]]), 1, 2)
    assert set(zip(anchors.source, anchors.target, strict=True)) == {(1, 1), (2, 0)}


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 5), st.integers(0, 99))
def test_collapsed_or_tiny_batches_still_get_weights(sources, targets, levels, seed):
    """Under 15 anchors, a zero 15th distance, equal score quantiles and all-zero weights."""
    rng = np.random.default_rng(seed)
    source, target = (rng.integers(levels, size=(size, 1)) for size in (sources, targets))
    anchors = find_anchors(source, target, 3, 10)
    assert ((anchors.scores >= 0) & (anchors.scores <= 1)).all()
    for strength in (anchors.scores, 0 * anchors.scores):
        weights = anchor_weights(source, anchors.source, strength, 15).toarray()
        assert (weights >= 0).all()
        np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_back_projection_moves_each_type_onto_the_target_and_leaves_the_target():
    cells = make_cells(batch_effect=1.0)
    expression, measured = cells.expression, cells.expression.logged.toarray()
    embedding = run_method("label_control", cells, Run()).embedding
    corrected = back_project(expression, embedding, "b1")(np.arange(120))
    target = expression.batches == "b1"
    np.testing.assert_array_equal(corrected[target], measured[target])
    for label in cells.types:
        own = cells.labels == label
        goal = measured[own & target].mean(axis=0)
        before, after = (
            np.abs(m[own & ~target].mean(axis=0) - goal).mean() for m in (measured, corrected)
        )
        assert after < 0.25 * before


@pytest.mark.parametrize("route", ["direct", *routes.PROJECTIONS])
def test_each_route_labels_a_batch_and_the_querys_labels_change_no_call(route):
    """Not even a label that would collapse the reference's subtypes, were it consulted."""
    whole = make_cells(batch_effect=0.3)
    parents, query = {"type0": "parent", "type1": "parent"}, whole.expression.batches == "b2"

    def run(query_labels):
        cells = Cells(whole.expression, np.where(query, query_labels, whole.labels), parents)
        (holdout,) = folds(cells, 0, ["b2"])
        result = fit("sida_plus", holdout)
        fold = routes.Fold(holdout, result.embedding, result.reference)
        ((_, calls),) = routes.predict(route, fold, targets=1)
        return calls, routes.mapping_table(cells, route, [fold], targets=1)["accuracy"][0]

    honest, accuracy = run(whole.labels)
    wrong, wrong_accuracy = run(np.where(whole.labels == "type2", "parent", "type2"))
    np.testing.assert_array_equal(honest, wrong)
    assert (accuracy, wrong_accuracy) == (1, 0)


def test_only_query_centring_lets_a_querys_composition_change_its_labels():
    cells = make_cells(sizes=(150, 150), batch_effect=0.1)
    known, logged = cells.expression.batches == "b0", cells.expression.logged
    one_type = logged[~known & (cells.labels == "type1")]

    def share_right(centring):
        called = transfer_labels(
            lambda genes: logged[known][:, genes].toarray(), cells.labels[known], one_type, centring
        )
        return (called == "type1").mean()

    assert share_right("reference") == 1
    assert share_right("query") < 0.7


def test_choosing_batches():
    cells = make_cells(sizes=(10, 30, 20))
    assert chosen_batches(cells, "all", "key") == ["b1", "b2", "b0"]
    assert chosen_batches(cells, 2, "key") == ["b1", "b2"]
    with pytest.raises(InputError, match=r"mapping.queries names 'B0'.*b0, b1, b2"):
        list(folds(cells, 0, ["B0"]))


def test_the_search_for_large_inputs_finds_the_exact_neighbours(monkeypatch):
    reference, query = np.split(make_cells(sizes=(6200,)).expression.pcs[:, :10], [6000])
    distances, rows = neighbours.nearest(reference, query, 10)
    monkeypatch.setattr(neighbours, "MOST_EXACT_PAIRS", 0)
    near_distances, near_rows = neighbours.nearest(reference, query, 10)
    assert (rows[:, :, None] == near_rows[:, None]).any(axis=2).mean() > 0.95
    assert near_distances.mean() == pytest.approx(distances.mean(), rel=0.01)


@pytest.mark.skipif(
    Version(version("scanpy")) < Version("1.12")
    and Version(version("pynndescent")) >= Version("0.6"),
    reason="this scanpy's ingest fails with this pynndescent",
)
def test_the_vote_is_that_of_scanpy_s_ingest():
    import anndata as ad
    import scanpy as sc

    from sida.benchmark.mapping.ingest import mapping_genes

    cells = make_cells((400, 150))
    logged, known = cells.expression.logged, cells.expression.batch_codes == 0
    labels = np.random.default_rng(0).permutation(cells.labels[known])  # so that votes are close
    dense, query = logged[known].toarray(), logged[~known]
    genes = mapping_genes(lambda columns: dense[:, columns], query)
    atlas = ad.AnnData(dense[:, genes], {"label": labels})
    asked = ad.AnnData(query[:, genes].toarray())
    sc.pp.pca(atlas, min(50, len(genes) - 1))
    asked.obsm["on"] = (asked.X - atlas.X.mean(axis=0)) @ atlas.varm["PCs"]
    atlas, asked = ad.AnnData(atlas.obsm["X_pca"], atlas.obs), ad.AnnData(asked.obsm["on"])
    sc.pp.neighbors(atlas, 15, use_rep="X", method="gauss")
    sc.tl.ingest(asked, atlas, obs="label", embedding_method=())
    ours = transfer_labels(lambda columns: dense[:, columns], labels, query)
    assert (ours == asked.obs["label"]).mean() > 0.9
