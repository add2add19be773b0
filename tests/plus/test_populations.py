"""Cells that no label names, in an atlas and in a query."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plus_cells import effect, fit, simulate
from scipy import sparse

from sida.core.errors import InputWarning
from synthetic import as_anndata

pytestmark = pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
KNOWN, NEW = ["P/p1", "P/p2", "Q", "U", "V"], ["X", "Y", "Z"]
CYCLE = ["MKI67", "TOP2A", "STMN1", "TYMS", "PCNA", "BIRC5", "UBE2C", "NUSAP1", "TPX2", "CDK1"]
CYCLE += ["CENPF", "CCNB1", "MCM5", "HMGB2", "RRM2", "ASPM", "PTTG1", "TK1", "AURKB", "PLK1"]


def without_new_labels(cells):
    hidden = np.isin(cells.labels, NEW) | (np.arange(len(cells)) % 2 == 0)
    return cells.with_labels(np.where(hidden, "", cells.labels))


def assert_populations(truth, population, expected, share=0.9):
    """Each expected type is a population of its own, and hardly another cell is in one."""
    table = pd.crosstab(truth, np.asarray(population.astype(object).fillna("")), normalize="index")
    found = table.drop(columns="", errors="ignore")
    assert found.shape[1] == len(expected), table
    assert found.loc[expected].max(axis=1).min() >= share, table
    assert found.loc[expected].idxmax(axis=1).is_unique, table
    assert (found.drop(expected).sum(axis=1) < 0.02).all(), table


def assert_markers(table, truth, population):
    for name, genes in zip(table["population"], table["genes"], strict=True):
        raised = effect(pd.Series(truth[population == name]).mode()[0], 0.8)
        assert raised[[int(gene[1:]) for gene in genes.split(", ")[:10]]].mean() > 1


@pytest.mark.parametrize("spread", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_several_unlabelled_populations_are_found_at_once(spread, seed):
    batches = {batch: dict.fromkeys(KNOWN, 70) for batch in "abc"}
    for batch in "abc" if spread else "a":
        batches[batch] |= dict.fromkeys(NEW, 15 if spread else 45)
    cells = simulate(batches, seed=seed)
    result, obs = fit(without_new_labels(cells))
    assert_populations(cells.labels, obs["population"], NEW)
    assert set(obs["inferred_label"][obs["population"].notna()]) == {"unknown"}
    table = result.tables["populations"]
    assert_markers(table, cells.labels, obs["population"])
    assert set(table["nearest_type"]) <= {"p1", "p2", "Q", "U", "V"}
    assert {len(samples.split(", ")) for samples in table["samples"]} == {3 if spread else 1}


def test_rare_populations_are_found_in_an_input_much_larger_than_the_sketch():
    """A random 600 of these cells would hold two of each."""
    cells = simulate(dict.fromkeys("abcd", dict.fromkeys(KNOWN, 400) | {"X": 6, "Y": 6}))
    result, obs = fit(without_new_labels(cells), {"sketch_cells": 600})
    assert result.tables["route"]["fitted_cells"].item() < len(cells) / 8
    assert_populations(cells.labels, obs["population"], ["X", "Y"])


MISTAKEN = pytest.mark.xfail(reason="in a batch of one type, its shift and its type are confounded")


@pytest.mark.parametrize(
    ("name", "shift"),
    [
        *((name, 0.25) for name in NEW),
        *((name, 0.15) for name in "QUV"),
        pytest.param("Q", 0.25, marks=MISTAKEN),
        pytest.param("Y", 0.15, marks=MISTAKEN),
    ],
)
def test_an_unlabelled_batch_of_one_type_is_not_taken_for_another(name, shift):
    batches = dict.fromkeys("ab", dict.fromkeys(KNOWN, 40)) | {"sorted": {name: 60}}
    cells = simulate(batches, batch_effect=shift)
    hidden = cells.expression.batches == "sorted"
    obs = fit(cells.with_labels(np.where(hidden, "", cells.labels)))[1]
    assert (obs["inferred_label"][hidden] == ("unknown" if name in NEW else name)).mean() > 0.95


def test_without_any_label_the_types_are_populations_with_markers():
    cells = simulate(dict.fromkeys("abc", dict.fromkeys("PQUV", 60)))
    result, obs = fit(cells.without_labels())
    assert_populations(cells.labels, obs["population"], cells.types, 0.98)
    assert_markers(result.tables["populations"], cells.labels, obs["population"])
    assert set(obs["inferred_label"]) == {""}


@pytest.fixture(scope="module")
def reference():
    cells = simulate(dict.fromkeys("abc", dict.fromkeys([*KNOWN, "P/p3"], 50)))
    cells.expression.genes = np.array([*CYCLE, *cells.expression.genes[len(CYCLE) :]])
    return fit(replace(cells, parents=dict.fromkeys(["p1", "p2", "p3"], "P")))[0].reference


def query_of(reference, more=(), size=60, seed=1):
    query = as_anndata(simulate({"q": dict.fromkeys([*KNOWN, *more], size)}, seed=seed))
    query.var_names = reference.genes
    return query


def test_a_querys_new_types_are_populations_under_no_node(reference):
    query = reference.map(query_of(reference, NEW))
    assert_populations(query.obs["cell_type"], query.obs["population"], NEW)
    assert set(query.obs["confident_label"][query.obs["cell_type"].isin(NEW)]) == {"unknown"}
    assert set(query.uns["sida_map"]["populations"]["under"]) == {""}


def test_a_subtype_that_the_reference_lacks_gets_its_parent_and_no_siblings_name(reference):
    obs = reference.map(query_of(reference, ["P/p4"])).obs
    missing = obs["cell_type"] == "p4"
    assert (obs["confident_label"][missing] == "P").mean() > 0.7
    assert obs["confident_label"][missing].isin(["p1", "p2", "p3"]).mean() < 0.15
    assert (obs["confident_label"].astype(str) == obs["cell_type"])[~missing].mean() > 0.95


def test_a_population_that_only_cycles_says_so(reference):
    query = query_of(reference, ["X"], size=100)
    cycling = (query.obs["cell_type"] == "U") & (np.arange(len(query)) % 2 == 0)
    raised = np.outer(cycling, np.arange(query.n_vars) < len(CYCLE)) * 60
    query.X = query.X + sparse.csr_matrix(np.random.default_rng(0).poisson(raised), dtype="f4")
    query = reference.map(query)
    table = query.uns["sida_map"]["populations"].set_index("population")
    own = query.obs["population"][cycling].mode()[0]
    assert table.loc[own, ["state", "nearest_type"]].tolist() == ["cycling", "U"]
    assert table["state"].drop(own).tolist() == [""]


@pytest.mark.parametrize("counts", [3, 10])
def test_empty_droplets_get_no_confident_name_and_disturb_no_cell(reference, counts):
    query = query_of(reference)
    ambient = np.asarray(query.X.sum(axis=0), dtype=float).ravel()
    empty = np.random.default_rng(0).multinomial(counts, ambient / ambient.sum(), 600)
    values = sparse.vstack([query.X, sparse.csr_matrix(empty, dtype="f4")], format="csr")
    table = reference.map_values(values, reference.genes).table
    cells, droplets = table[: len(query)], table[len(query) :]
    assert (droplets["confidence"] > 0.5).mean() < (0.02 if counts == 3 else 0.25)
    assert (droplets["confident_label"] != "unknown").mean() < (0.02 if counts == 3 else 0.1)
    assert (cells["predicted_label"] == query.obs["cell_type"].to_numpy(str)).mean() > 0.97


def test_a_panel_is_mapped_at_an_honest_confidence(reference):
    query = query_of(reference, size=150)
    with pytest.warns(InputWarning, match="only 15%"):
        obs = reference.map(query[:, 20:65]).obs
    right = obs["best_label"].astype(str) == obs["cell_type"]
    assert right.mean() > 0.9 and (obs["predicted_label"] == "unknown").mean() < 0.05
    # The calibration is of real types, which are harder to tell apart than these.
    assert right.mean() - 0.2 < obs["confidence"].mean() <= right.mean()
    assert obs["confidence"].mean() < reference.map(query).obs["confidence"].mean()
