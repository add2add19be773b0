"""Each metric against a case worked by hand, or another implementation."""

import harmonypy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from sida.benchmark import paper_metrics as metrics
from sida.benchmark import summary
from sida.benchmark.metrics import on_training_labels
from sida.core.sampling import covering_sample, stratified_sample


def scores(points, types, batches):
    table = on_training_labels(np.asarray(points), np.array(types, str), np.array(batches, str))
    return table.set_index("metric")


def blobs(seed=0, shift=1.0):
    rng = np.random.default_rng(seed)
    types, batches = np.arange(300) % 3, rng.integers(2, size=300)
    points = (
        rng.normal(size=(300, 4)) + 3 * np.eye(4)[types] + shift * np.eye(4)[3] * batches[:, None]
    )
    return metrics.Scored(points, types, batches)


def test_positive_rates_worked_by_hand():
    # Three distant islands of 51 cells, so that a cell's 50 neighbours are the rest of its island.
    # Island 0 has 2 intruders: its 49 others see 48 of their type. Island 1 has 3, and fails.
    points = np.repeat([0.0, 100, 200], 51)[:, None] + np.tile(np.arange(51) / 100, 3)[:, None]
    types = ["a"] * 49 + ["x"] * 2 + ["b"] * 48 + ["x"] * 3 + ["c"] * 51
    # Type a is evenly mixed. Type c is all in batch 0, so it is mixed as well as it can be.
    batches = [0, 1] * 51 + [0] * 51
    table = scores(points, types, batches)
    assert table.loc["positive_rate", "value"] == pytest.approx(100 / 153)
    assert table.loc["true_positive_rate", "value"] == pytest.approx(100 / 153)


def test_pure_but_unmixed_cells_are_positive_but_not_true_positive():
    points = np.repeat([0.0, 100], 51)[:, None] + np.tile(np.arange(51) / 100, 2)[:, None]
    table = scores(points, ["a"] * 102, [0] * 51 + [1] * 51)
    assert table.loc[["positive_rate", "true_positive_rate"], "value"].tolist() == [1, 0]


def test_kbet_agrees_with_scipys_test_cell_by_cell():
    scored = blobs()
    around = np.argsort(cdist(scored.points, scored.points), axis=1)[:, :30]
    expected = 30 * np.bincount(scored.batches) / 300
    passed = [
        stats.chisquare(np.bincount(scored.batches[rows], minlength=2), expected).pvalue >= 0.05
        for rows in around
    ]
    assert 0.1 < np.mean(passed) < 0.9
    assert metrics.kbet_acceptance(scored.batches, around[:, 1:]) == pytest.approx(np.mean(passed))


def test_kbet_does_not_punish_batches_for_having_different_types():
    rng = np.random.default_rng(0)
    types, batches = np.repeat([0, 1, 0, 1], [400, 60, 60, 400]), np.repeat([0, 1], 460)
    points = rng.normal(size=(920, 5)) + 50 * types[:, None]
    assert metrics.kbet(metrics.Scored(points, types, batches)) > 0.9
    assert metrics.kbet(metrics.Scored(points + 9 * batches[:, None], types, batches)) == 0


def test_kbet_tests_fewer_cells_of_a_large_input_to_the_same_effect(monkeypatch):
    whole = metrics.kbet(blobs(shift=2))
    monkeypatch.setattr(metrics, "KBET_MOST_PAIRS", 10_000)
    assert 0 < abs(metrics.kbet(blobs(shift=2)) - whole) < 0.08


@given(st.integers(0, 99), st.integers(1, 600))
def test_a_sample_keeps_a_common_type_in_every_batch(seed, size):
    rng = np.random.default_rng(seed)
    types, batches = rng.integers(3, size=1500), rng.integers(100, size=1500)
    rows = covering_sample(types, batches, size)
    whole, sample = (pd.crosstab(types[at], batches[at]) for at in (slice(None), rows))
    common = whole[whole.min(axis=1) > 0]
    assert sample.reindex_like(common).ge(1).all(axis=None)
    assert len(rows) <= len(stratified_sample(types, size)) + common.size


def test_lisi_agrees_with_harmonypy():
    scored = blobs()
    columns = pd.DataFrame({"batch": scored.batches, "type": scored.types}).astype(str)
    theirs = harmonypy.compute_lisi(scored.points, columns, ["batch", "type"], metrics.PERPLEXITY)
    np.testing.assert_allclose(metrics.lisi(scored, scored.batches), theirs[:, 0], atol=1e-3)
    mixed, confused = np.median(theirs, axis=0)
    first, second = mixed - 1, 1 - (confused - 1) / 2
    expected = 2 * first * second / (first + second)
    assert metrics.lisi_f1(scored) == pytest.approx(expected, abs=1e-3)


def test_asw_worked_by_hand():
    # Corners of a 4 × 3 rectangle: a cell is 3 from its type, 4 from its batch, 5 from the last.
    table = scores([[0, 0], [0, 3], [4, 0], [4, 3]], list("aabb"), [0, 1, 0, 1])["value"]
    by_type, by_batch = ((4.5 - 3) / 4.5 + 1) / 2, ((4 - 4) / 4 + 1) / 2
    assert table[["asw_type", "asw_batch"]].tolist() == pytest.approx([by_type, by_batch])
    assert table["asw_f1"] == pytest.approx(2 * (2 / 3) * 0.5 / (2 / 3 + 0.5))


def test_ari_when_clusters_follow_types_and_when_they_follow_batches():
    types, batches = np.arange(200) % 2, np.arange(200) // 100
    noise = np.random.default_rng(0).normal(size=(200, 2))
    follow_types = metrics.ari(metrics.Scored(noise + 50 * types[:, None], types, batches))
    follow_batches = metrics.ari(metrics.Scored(noise + 50 * batches[:, None], types, batches))
    assert follow_types == pytest.approx((1, 1, 0), abs=0.01)
    assert follow_batches == pytest.approx((0, 0, 1), abs=0.01)


@pytest.mark.parametrize(
    ("types", "batches", "missing", "reason"),
    [
        (np.arange(200) % 2, np.zeros(200), "true_positive_rate", "2 batches"),
        (np.arange(200) % 2, np.arange(200) % 2, "kbet", "no type occurs in every batch"),
        (np.zeros(200), np.arange(200) % 2, "asw_f1", "2 types"),
        (np.arange(8) % 2, np.arange(8) // 4, "positive_rate", "51 labelled cells"),
        ([""] * 60, np.arange(60) % 2, "ari_f1", "found 0"),
    ],
)
def test_a_metric_that_does_not_apply_is_missing_with_a_reason(types, batches, missing, reason):
    table = scores(np.random.default_rng(0).normal(size=(len(types), 2)), types, batches)
    assert np.isnan(table.loc[missing, "value"])
    assert reason in table.loc[missing, "reason"]
    assert (table["value"].isna() == (table["reason"] != "")).all()


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_identical_points_are_scored_as_mixed_even_if_sorted_by_batch():
    table = scores(np.zeros((400, 2)), np.arange(400) % 2, np.arange(400) // 200)
    assert table["value"].notna().all()
    assert table.loc["ilisi", "value"] > 1.8


@given(st.lists(st.integers(1, 400), min_size=1, max_size=6), st.integers(10, 500))
def test_a_sample_keeps_rare_groups_whole(sizes, size):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    rows = stratified_sample(groups, size)
    assert len(set(rows)) == len(rows) <= size + 61 * len(sizes)
    assert (np.bincount(groups[rows]) >= np.minimum(sizes, 60)).all()


def test_scores_scaled_across_methods_worked_by_hand():
    parts = {"a": (1, 1.0, 0.2, 0.5), "b": (2, 1.1, 0.6, 0.3), "c": (3, 1.4, 1.0, 0.1)}
    parts["label_control"] = (9, 9, 9, 9)  # must not stretch the scale
    by_seed = pd.DataFrame(
        {"method": method, "seed": 0, "metric": metric, "value": value, "cells": 9, "reason": ""}
        for method, values in parts.items()
        for metric, value in zip(("ilisi", "clisi", "ari_type", "ari_batch"), values, strict=True)
    )
    table = summary.metrics_table(by_seed).set_index(["metric", "method"])["value"]
    assert table["lisi_f1_across_methods"].to_dict() == pytest.approx({"a": 0, "b": 0.6, "c": 0})
    assert table["ari_f1_across_methods"].to_dict() == pytest.approx({"a": 0, "b": 0.5, "c": 1})
