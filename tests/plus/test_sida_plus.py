"""What sida_plus promises, on made-up cells whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sida.core.cells import Cells, Expression
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.core.groups import capped_sample
from sida.core.neighbours import nearest, nearest_others
from sida.methods.runner import run_method
from sida.model import training, vocabulary
from sida.model.spread import match_spread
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


@pytest.mark.parametrize("declared", [True, False])
def test_a_coarse_label_is_resolved_into_its_parts(cells, declared, recwarn):
    coarse = (cells.expression.batches == "b0") & np.isin(cells.labels, ["type0", "type1"])
    parents = {"type0": "T", "type1": "T"} if declared else {}
    result = plus(Cells(cells.expression, np.where(coarse, "T", cells.labels), parents))
    assert "T" not in result.reference.types
    assert transfer(result.embedding, cells, coarse) > 0.98
    assert mixing(result.embedding, cells, coarse) > 0.4
    assert any("to stand for" in str(warning.message) for warning in recwarn) != declared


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


def test_matching_spreads_brings_a_noisy_batch_nearer_to_a_quiet_one():
    batches = np.repeat([0, 1], 400)
    points = np.random.default_rng(0).normal(size=(800, 5)) * (1 + batches[:, None])
    moved = points + match_spread(points, batches, np.ones(800))
    assert 1 < moved[batches == 1].std() / moved[batches == 0].std() < 1.4


@given(st.integers(1, 6), st.integers(0, 1000))
def test_every_label_stands_for_some_type_whatever_the_tree(count, seed):
    rng, labels = np.random.default_rng(seed), np.array(list("abcdef")[:count])
    parts, used = rng.random((count, count)) < 0.3, rng.random((3, count)) < 0.6
    words = vocabulary.resolve(labels, parts, used)
    assert words.allowed.any(axis=1).all()
    assert set(words.type_codes(np.arange(count))) >= set(range(len(words.types)))


def test_noise_is_still_seen_when_groups_outnumber_the_sample(monkeypatch):
    monkeypatch.setattr(training, "TRAINING_CELLS", 100)
    values, rows = np.random.default_rng(0).normal(size=(2000, 8)), np.arange(2000)
    fitted = training.train(values.__getitem__, rows % 10, rows // 100, seed=0)
    assert fitted.noise == pytest.approx(1, abs=0.3)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=6), st.integers(1, 200))
def test_a_capped_sample_empties_no_group(sizes, budget):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rows = capped_sample(codes, budget, np.random.default_rng(0))
    assert set(codes[rows]) == set(codes)
    assert len(set(rows)) == len(rows) <= max(budget, len(sizes))
