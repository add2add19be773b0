"""What becomes of labels: they name nodes of a tree, and stand unless the evidence is strong."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from plus_cells import fit, simulate
from sklearn.metrics import adjusted_rand_score

from sida.core.cells import Cells, Expression

pytestmark = pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
CD4, CD8, B, MONOCYTE = "CD4 T cell", "CD8 T cell", "B cell", "monocyte"
BLOOD = dict.fromkeys([f"T/{CD4}", f"T/{CD8}", B, MONOCYTE], 60)
CELLS = simulate(dict.fromkeys(["first", "second", "third"], BLOOD))
TRUTH, THIRD = CELLS.labels, CELLS.expression.batches == "third"
IS_T = np.isin(TRUTH, [CD4, CD8])


def annotated(labels, cells=CELLS, **settings):
    return fit(cells.with_labels(labels), **settings)[1]


@pytest.mark.parametrize("seed", range(3))
def test_labels_stand_where_expression_hardly_tells_two_types_apart(seed):
    cells = simulate(dict.fromkeys(["first", "second", "third"], BLOOD), subtype=0.05, seed=seed)
    obs = fit(cells)[1]
    assert (obs["inferred_label"] == cells.labels).mean() > 0.99
    assert obs["doubted"].mean() < 0.01


def test_an_unsure_cell_without_a_label_stops_at_the_parent():
    cells = simulate(dict.fromkeys(["first", "second", "third"], BLOOD), subtype=0.0)
    hidden = cells.expression.batches == "third"
    obs = annotated(np.where(hidden, "", cells.labels), cells)
    obs = obs[hidden & np.isin(cells.labels, [CD4, CD8])]
    assert (~obs["inferred_label"].isin([CD4, CD8, B, MONOCYTE, "unknown"])).mean() > 0.8
    assert obs["inferred_subtype"].isin([CD4, CD8]).all()


def test_refining_a_coarse_label_is_no_doubt():
    obs = annotated(np.where(THIRD & IS_T, "T cell", TRUTH))
    assert (obs["inferred_label"] == TRUTH).mean() > 0.99
    assert not obs["doubted"].any()
    assert obs["label_trust"].min() > 0.95


@pytest.mark.parametrize("every", [16, 4])
def test_a_cell_that_leaves_its_branch_is_doubted(every):
    wrong = THIRD & (TRUTH == B) & (np.arange(len(TRUTH)) % every == 0)
    obs = annotated(np.where(wrong, MONOCYTE, TRUTH))
    np.testing.assert_array_equal(obs["doubted"], wrong)
    assert set(obs["likelier_label"][wrong]) == {B}


def test_a_study_that_names_a_parent_and_its_child_means_the_rest_by_the_parent():
    labels = np.where(TRUTH == CD8, "T cell", TRUTH)
    obs = annotated(labels)
    assert (obs["inferred_label"] == labels).all() and not obs["doubted"].any()
    obs = annotated(np.where(THIRD, labels, TRUTH))
    assert (obs["inferred_label"] == TRUTH)[~THIRD | (TRUTH != CD8)].all()
    assert set(obs["inferred_label"][TRUTH == CD8]) <= {CD8, "T cell"}


def test_a_parent_keeps_the_cells_that_fit_none_of_its_children():
    cells = simulate({"first": BLOOD, "second": BLOOD, "third": BLOOD | {"T/other": 60}}, 0.7)
    coarse = (cells.expression.batches == "third") & ~np.isin(cells.labels, [B, MONOCYTE])
    obs = annotated(np.where(coarse, "T cell", cells.labels), cells)
    other = cells.labels == "other"
    assert (obs["inferred_label"][other] == "T cell").mean() > 0.9
    assert (obs["inferred_label"] == cells.labels)[~other].mean() > 0.98


@pytest.mark.parametrize("name", [MONOCYTE, "Xyz"])
def test_a_type_and_its_likeness_are_related_and_never_merged(name):
    labels = np.where(TRUTH == MONOCYTE, np.where(THIRD, f"{name}-like", name), TRUTH)
    result, obs = fit(CELLS.with_labels(labels))
    assert (obs["inferred_label"] == labels).mean() > 0.99
    (pair,) = result.tables["related_types"][["type", "related_type"]].to_numpy()
    assert set(pair) == {name, f"{name}-like"}


@pytest.mark.parametrize("vague", ["T cell", "lymphocyte", "7", "Xyz"])
def test_a_specific_name_never_yields_to_a_vaguer_one_with_more_cells(vague):
    obs = annotated(np.where((TRUTH == CD4) & ~THIRD, vague, TRUTH))
    assert (obs["inferred_label"] == TRUTH)[THIRD].all()
    assert not obs["doubted"].any()


def test_no_type_is_named_after_a_batch():
    """All studies number their clusters, and two use one number for types of their own."""
    cells = simulate({"first": BLOOD | {"P": 60}, "second": BLOOD | {"Q": 60}, "third": BLOOD})
    numbers = pd.Series(cells.labels).map({CD4: 0, CD8: 1, B: 2, MONOCYTE: 3, "P": 4, "Q": 4})
    numbers = np.where(numbers < 4, (numbers + cells.expression.batch_codes) % 4, 4)
    result, obs = fit(cells.with_labels(numbers.astype(str)))
    names = [*obs["inferred_label"].cat.categories, *result.reference.types]
    assert not [name for name in names for batch in cells.expression.batch_names if batch in name]
    table = pd.crosstab(cells.labels, obs["inferred_label"].astype(str))
    assert table.shape == (6, 6) and ((table > 0).sum() == 1).all()


def test_a_subtype_that_no_study_tells_from_its_parent_refines_no_label():
    """The third study's T cells are all CD8, and only that study says so."""
    kept = ~THIRD | (TRUTH != CD4)
    labels = np.where(IS_T & ~THIRD, "T cell", TRUTH)[kept]
    assert (annotated(labels, CELLS.subset(np.flatnonzero(kept)))["inferred_label"] == labels).all()


def test_studies_with_little_in_common_do_not_merge_their_sibling_types():
    first, second = ["P/p1", "Q/q1", *"ACDE"], ["P/p2", "Q/q2", *"FGHI"]
    cells = simulate({"a": dict.fromkeys(first, 40), "b": dict.fromkeys(second, 40)}, 0.6)
    assert annotated(cells.label_codes.astype(str), cells)["inferred_label"].nunique() == 12


def test_the_cluster_numbers_of_many_studies_are_matched():
    rng, types = np.random.default_rng(0), ["P/p1", "P/p2", *"QUVWXY"]
    cells = simulate({f"d{n}": dict.fromkeys(rng.permutation(types)[:6], 30) for n in range(12)})
    numbers = rng.permuted(np.tile(np.arange(8), (12, 1)), axis=1)
    obs = annotated(numbers[cells.expression.batch_codes, cells.label_codes].astype(str), cells)
    assert adjusted_rand_score(cells.labels, obs["inferred_label"]) > 0.98


def test_three_labels_a_type_are_enough_beside_many_unlabelled_cells():
    """The unlabelled cells teach the types, and their clusters steady the first calls."""
    types = ["P/p1", "P/p2", "Q/q1", "Q/q2", "U"]
    batches = {"a": dict.fromkeys(types, 3)} | dict.fromkeys("bc", dict.fromkeys(types, 100))
    cells = simulate(batches, subtype=0.2, batch_effect=0.3)
    hidden = cells.expression.batches != "a"
    runs = [annotated(np.where(hidden, "", cells.labels), cells, seed=seed) for seed in range(3)]
    assert np.mean([(obs["inferred_subtype"] == cells.labels)[hidden] for obs in runs]) > 0.945


def test_the_term_is_that_of_the_label_or_of_its_nearest_ancestor():
    labels = np.where(TRUTH == CD8, "Abc", np.where(TRUTH == MONOCYTE, "Xyz", TRUTH))
    obs = fit(replace(CELLS, labels=labels, parents={"Abc": "T cell"}))[1]
    terms = obs["inferred_term"].astype(object).fillna("").groupby(labels).agg(set).to_dict()
    assert terms == {B: {"CL:0000236"}, CD4: {"CL:0000624"}, "Abc": {"CL:0000084"}, "Xyz": {""}}


@settings(max_examples=10, phases=[Phase.generate])
@given(
    st.integers(0, 99),
    st.permutations(["z", "10", "2"]),
    st.sampled_from(["hidden", "numbers", "none"]),
    st.sampled_from([{}, {"sketch_cells": 200, "label_cells": 20}]),
)
def test_the_order_and_names_of_cells_and_batches_decide_nothing(seed, names, case, constants):
    rng = np.random.default_rng(seed)
    types = dict.fromkeys(BLOOD, 30)
    cells = simulate({"a": types, "b": types, "c": types | {"new": 20}}, subtype=0.15, seed=seed)
    expression, order = cells.expression, rng.permutation(len(cells))
    numbers = ((cells.label_codes + expression.batch_codes) % 5).astype(str)
    hidden = (cells.labels == "new") | (rng.random(len(cells)) < 0.3) | (case == "none")
    labels = np.where(hidden, "", numbers if case == "numbers" else cells.labels)
    batches = np.array(names)[expression.batch_codes[order]]
    other = Cells(Expression(expression.values[order], expression.genes, batches), labels[order])
    first, obs = fit(cells.with_labels(labels), constants)
    second, other_obs = fit(other, constants)
    np.testing.assert_allclose(second.embedding, first.embedding[order], atol=0.01)
    pd.testing.assert_frame_equal(other_obs, obs.iloc[order].reset_index(drop=True), atol=1e-3)
