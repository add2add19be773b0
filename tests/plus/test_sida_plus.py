"""What sida_plus promises, on made-up cells whose truth is known."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from methods.cases import blocks_of_cells
from sida.core.cells import Cells, Expression
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.core.groups import capped_sample
from sida.core.neighbours import nearest, nearest_others
from sida.methods.runner import run_method
from synthetic import make_cells


@pytest.fixture(scope="module")
def cells():
    return make_cells(sizes=(300, 240, 200), types=4)


def plus(cells, labels=None, **settings):
    given = cells if labels is None else cells.with_labels(labels)
    return run_method("sida_plus", given, Run(), settings)


def transfer(points, cells, scored):
    """The share of scored cells whose nearest cell in another batch is of their type."""
    batches, right = cells.expression.batches, []
    for batch in np.unique(batches[scored]):
        asked, others = scored & (batches == batch), batches != batch
        found = nearest(points[others], points[asked], 1)[1][:, 0]
        right += list(cells.labels[others][found] == cells.labels[asked])
    return np.mean(right)


def mixing(points, cells, scored):
    batches = cells.expression.batches
    return (batches[nearest_others(points, 10)[1]] != batches[:, None])[scored].mean()


def purity(points, members):
    return members[nearest_others(points, 10)[1]][members].mean()


def test_an_unlabelled_batch_joins_its_types(cells):
    hidden = cells.expression.batches == "b1"
    result = plus(cells, np.where(hidden, "", cells.labels))
    assert transfer(result.embedding, cells, hidden) > 0.98
    assert mixing(result.embedding, cells, hidden) > 0.5
    assert np.isnan(result.annotations["label_trust"][hidden]).all()
    assert not result.annotations["doubted"].any()


def test_subtypes_that_no_label_names_stay_apart(cells):
    merged = np.isin(cells.labels, ["type0", "type1"])
    embedding = plus(cells, np.where(merged, "both", cells.labels)).embedding
    assert transfer(embedding, cells, merged) > 0.98


def test_wrong_labels_are_doubted_and_corrected(cells):
    labels, rng = cells.labels.copy(), np.random.default_rng(0)
    shuffled = rng.random(len(labels)) < 0.2
    labels[shuffled] = rng.permutation(labels[shuffled])
    wrong = labels != cells.labels
    notes = plus(cells, labels).annotations
    assert (notes["doubted"] == wrong).mean() > 0.99
    assert (notes["likelier_label"] == np.where(wrong, cells.labels, "")).mean() > 0.99
    assert not plus(cells, labels, doubt=False).annotations["doubted"].any()


def test_random_labels_are_set_aside(cells):
    with pytest.warns(InputWarning, match="cannot predict the labels"):
        result = plus(cells, np.random.default_rng(0).permutation(cells.labels))
    np.testing.assert_array_equal(result.embedding, plus(cells.without_labels()).embedding)


@pytest.mark.parametrize("by", ["table", "meaning"])
def test_a_coarse_label_is_resolved_into_its_parts(cells, by):
    fine = {"type0": "CD4 T", "type1": "CD8 T"} if by == "meaning" else {}
    truth = np.array([fine.get(name, name) for name in cells.labels])
    coarse = in_batch(cells, "b0", "type0", "type1")
    parents = {} if fine else {"type0": "T", "type1": "T"}
    result = plus(Cells(cells.expression, np.where(coarse, "T", truth), parents))
    assert "T" not in result.reference.types
    np.testing.assert_array_equal(result.annotations["inferred_label"], truth)
    assert transfer(result.embedding, cells, coarse) > 0.98
    assert mixing(result.embedding, cells, coarse) > 0.4


@pytest.mark.parametrize("labelled", [True, False])
def test_a_type_of_one_batch_keeps_to_itself(cells, labelled):
    own = cells.expression.batches == "b2"
    rows = np.flatnonzero(own | (cells.labels != "type3"))
    part = cells.subset(rows)
    embedding = plus(part, np.where(own[rows] & (not labelled), "", part.labels)).embedding
    assert purity(embedding, part.labels == "type3") > 0.95


def test_batches_that_share_one_type_align_only_that_one():
    whole = make_cells(sizes=(300, 300), types=5)
    first = whole.expression.batches == "b0"
    part = whole.subset(
        np.flatnonzero(np.where(first, whole.labels <= "type2", whole.labels >= "type2"))
    )
    embedding = plus(part).embedding
    assert mixing(embedding, part, part.labels == "type2") > 0.35
    assert all(purity(embedding, part.labels == name) > 0.98 for name in part.types)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sida.core.errors.InputWarning")
@given(
    st.lists(st.integers(1, 25), min_size=1, max_size=3).filter(lambda sizes: sum(sizes) > 2),
    st.integers(1, 6),
    st.floats(0, 1),
    st.booleans(),
)
def test_any_small_design_gives_an_embedding(sizes, types, hidden_share, identical):
    cells = make_cells(sizes, types, genes=30)
    if identical:
        old = cells.expression
        values = old.values[np.unique(cells.labels, return_index=True)[1][cells.label_codes]]
        cells = Cells(Expression(values, old.genes, old.batches), cells.labels)
    hidden = np.random.default_rng(0).random(len(cells)) < hidden_share
    assert np.isfinite(plus(cells, np.where(hidden, "", cells.labels)).embedding).all()


@given(st.lists(st.integers(1, 50), min_size=1, max_size=6), st.integers(1, 200))
def test_a_capped_sample_empties_no_group(sizes, budget):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rows = capped_sample(codes, budget, np.random.default_rng(0))
    assert set(codes[rows]) == set(codes)
    assert len(set(rows)) == len(rows) <= max(budget, len(sizes))


def in_batch(cells, batch, *types):
    return (cells.expression.batches == batch) & np.isin(cells.labels, types)


def test_a_lumped_type_is_found_and_joins_its_own(cells):
    lumped, name = in_batch(cells, "b0", "type1"), "type0"
    with pytest.warns(InputWarning, match=r"\d\d% of b0's 'type0' for 'type1'"):
        result = plus(cells, np.where(lumped, name, cells.labels))
    np.testing.assert_array_equal(result.annotations["inferred_label"], cells.labels)
    np.testing.assert_array_equal(result.annotations["doubted"], lumped)
    assert transfer(result.embedding, cells, lumped) > 0.98
    rows = result.tables["label_types"].query("batch == 'b0' and label == @name")
    assert rows.set_index("type")["cells"]["type1"] == lumped.sum()
    assert rows["share"].sum() == pytest.approx(1)


@pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
@pytest.mark.parametrize("strays", [1, 2, 4, 12, 60])
@pytest.mark.parametrize("seed", [0, 3, 4])
def test_a_few_stray_labels_do_not_rename_their_batch_s_type(strays, seed):
    cells = blocks_of_cells([[150] * 4] * 3, block_effect=0.8, genes=300, seed=seed)
    labels = np.where(np.arange(len(cells)) < strays, "stray", cells.labels)
    inferred = plus(cells, labels).annotations["inferred_label"]
    np.testing.assert_array_equal(inferred[strays:], cells.labels[strays:])


@pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
@settings(max_examples=8)
@given(st.integers(0, 99), st.booleans())
def test_cluster_numbers_give_the_types_whether_or_not_they_collide(cells, seed, collide):
    rng, batches = np.random.default_rng(seed), cells.expression.batch_codes
    numbers = np.array([rng.permutation(4) + 4 * batch * (not collide) for batch in range(3)])
    result = plus(cells, numbers[batches, cells.label_codes].astype(str))
    assert adjusted_rand_score(cells.labels, result.annotations["inferred_label"]) == 1
    assert mixing(result.embedding, cells, batches >= 0) > 0.55


def test_swapped_names_are_doubted():
    cells = make_cells(sizes=(400, 400, 400), types=8)
    first, second = (in_batch(cells, "b1", name) for name in ("type0", "type1"))
    labels = np.where(first, "type1", np.where(second, "type0", cells.labels))
    with pytest.warns(InputWarning, match="'type0' for 'type1'"):
        notes = plus(cells, labels).annotations
    np.testing.assert_array_equal(notes["inferred_label"], cells.labels)
    np.testing.assert_array_equal(notes["doubted"], first | second)


@pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
@pytest.mark.parametrize("in_table", [False, True])
def test_two_names_are_one_type_unless_the_label_table_has_both(cells, in_table):
    renamed = in_batch(cells, "b2", "type3")
    labels = np.where(renamed, "synonym", cells.labels)
    declared = frozenset(labels.tolist() if in_table else ())
    result = plus(Cells(cells.expression, labels, {}, declared))
    assert ("synonym" in result.reference.types) == in_table
    assert not result.annotations["doubted"].any()


def test_arbitrary_thirds_of_a_type_stay_one_cloud(cells):
    own, thirds = cells.labels == "type0", np.random.default_rng(0).integers(3, size=len(cells))
    embedding = plus(cells, np.where(own, thirds.astype(str), cells.labels)).embedding
    around = thirds[own][nearest_others(embedding[own], 10)[1]]
    assert (around == thirds[own, None]).mean() < 0.47  # a third by chance


def test_an_unlabelled_sorted_batch_is_unknown_only_if_no_label_names_it():
    whole = make_cells(sizes=(400, 400), types=5, batch_effect=0.2)
    for new, expected in ((True, "unknown"), (False, "type0")):
        alone = (whole.labels == "type0") & (new | (np.arange(800) % 2 == 0))
        batches = np.where(alone, "sorted", whole.expression.batches)
        expression = Expression(whole.expression.values, whole.expression.genes, batches)
        with warnings.catch_warnings(action="ignore"):
            result = plus(Cells(expression, np.where(alone, "", whole.labels)))
        assert set(result.annotations["inferred_label"][alone]) == {expected}
        assert purity(result.embedding, whole.labels == "type0") > 0.98
        assert "" not in result.reference.types


def test_random_private_names_are_set_aside_too(cells):
    labels = np.char.add(
        np.random.default_rng(0).permutation(cells.labels), cells.expression.batches
    )
    with pytest.warns(InputWarning, match="cannot predict the labels"):
        assert set(plus(cells, labels).annotations["inferred_label"]) == {""}


def test_one_batchs_random_labels_are_set_aside_and_the_others_used(cells):
    random = cells.expression.batches == "b0"
    labels = np.where(random, np.random.default_rng(0).permutation(cells.labels), cells.labels)
    with pytest.warns(InputWarning, match="sets aside the labels of 'b0'"):
        notes = plus(cells, labels).annotations
    np.testing.assert_array_equal(notes["inferred_label"], cells.labels)
    assert np.isnan(notes["label_trust"][random]).all()


def test_stray_labels_found_no_type():
    """Shuffling gives each batch a few cells under the name of every type that it lacks."""
    whole = make_cells(sizes=(900, 900, 900), types=6)
    part = whole.subset(whole.label_codes // 2 != whole.expression.batch_codes)
    labels, rng = part.labels.copy(), np.random.default_rng(0)
    shuffled = rng.random(len(part)) < 0.3
    labels[shuffled] = rng.permutation(labels[shuffled])
    assert (plus(part, labels).annotations["inferred_label"] == part.labels).mean() > 0.99


def test_sorted_batches_of_related_types_keep_their_names():
    """Each batch is one population, and the first two differ little beside the others."""
    whole = make_cells(sizes=(600,), types=5)
    values = whole.expression.values.toarray()
    subtype = (whole.labels == "type0") & (np.arange(600) % 2 == 0)
    values[subtype, :15] *= 4
    labels = np.where(subtype, "subtype", whole.labels)
    expression = Expression(sparse.csr_matrix(values), whole.expression.genes, labels)
    result = plus(Cells(expression, labels))
    assert (result.annotations["inferred_label"] == labels).mean() > 0.98
    assert purity(result.embedding, subtype) > purity(expression.pcs, subtype) - 0.05


def test_the_order_in_which_a_row_stores_its_genes_decides_nothing(cells):
    genes, batches = cells.expression.genes, cells.expression.batches
    backwards = np.arange(len(genes))[::-1]
    unsorted = cells.expression.values[:, backwards].sorted_indices()[:, backwards]
    assert not unsorted.has_sorted_indices
    one, other = (
        run_method("sida_plus", Cells(Expression(values, genes, batches), cells.labels), Run(0))
        for values in (cells.expression.values, unsorted)
    )
    np.testing.assert_allclose(one.embedding, other.embedding, atol=1e-2)
