"""What every holdout must do. A new one is tested by being in its table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sida.benchmark import metrics, summary
from sida.benchmark.holdouts import SPOILED, holdouts
from sida.benchmark.scoreboard import Scoreboard
from sida.core.cells import Cells, Expression
from sida.labels.hierarchy import true_labels
from sida.methods import catalogue
from sida.methods.runner import visible
from sida.report.figures import scores
from synthetic import make_cells

WHOLE = make_cells(sizes=(240, 240, 240), types=4, genes=20)
TRUTH = np.where(np.arange(720) < 30, "", WHOLE.labels)
CELLS = Cells(WHOLE.expression, TRUTH, {"type0": "parent", "type1": "parent"})
SPLIT = {"test": ["b2"], "validation": ["b1"]}
BY_BATCH = {
    "folds": {"sample": 10_000, "queries": ["b2"]},
    "split": SPLIT | {"repeats": 2},
    "pooled": SPLIT,
}


@pytest.mark.parametrize("kind", ["scoreboard", *BY_BATCH])
@given(seed=st.integers(0, 1000))
def test_no_scored_cell_carries_its_label(kind, seed):
    for holdout in holdouts(CELLS, kind, seed, **BY_BATCH.get(kind, {})):
        scored = holdout.scored & (TRUTH != "")
        assert scored.sum() >= 20, holdout.name
        by_chance = np.square(np.unique(TRUTH[scored], return_counts=True)[1] / scored.sum()).sum()
        allowed = by_chance + 0.2 if holdout.name == "noisy" else 0
        assert (holdout.cells.labels == TRUTH)[scored].mean() <= allowed, holdout.name
        assert set(holdout.cells.labels[:30]) == {""}
        assert list(holdout.given.obs) == ["batch"]


@pytest.mark.parametrize("kind", BY_BATCH)
def test_a_held_out_batchs_labels_leave_no_trace(kind):
    """Not even a label that would collapse the other batches' subtypes."""
    rewritten = (WHOLE.expression.batches == "b2") & (TRUTH != "")
    other = CELLS.with_labels(np.where(rewritten, "parent", TRUTH))
    assert set(true_labels(other)) != set(TRUTH)
    first, second = (next(holdouts(cells, kind, **BY_BATCH[kind])) for cells in (CELLS, other))
    np.testing.assert_array_equal(first.cells.labels, second.cells.labels)
    np.testing.assert_array_equal(first.train, second.train)
    assert kind == "pooled" or not first.scored[first.train].any()


def test_a_holdout_and_a_metric_are_each_one_entry(monkeypatch):
    def first_batch_unlabelled(truth, rng):
        hidden = truth.expression.batches == "b0"
        return np.where(hidden, "", truth.labels), hidden

    monkeypatch.setitem(SPOILED, "new_batch", first_batch_unlabelled)
    entry = metrics.Metric("New batch", Scoreboard.transfer, ("new_batch",))
    monkeypatch.setitem(metrics.METRICS, "new_batch", entry)
    monkeypatch.setitem(metrics.METRICS, "width", metrics.Metric("Width", lambda s: s.points.std()))

    assert "new_batch" in [holdout.name for holdout in holdouts(CELLS, "scoreboard")]
    board, points = Scoreboard(CELLS), np.eye(4)[WHOLE.label_codes]
    totals = metrics.totals(board, metrics.by_type(board, dict.fromkeys(board.holdouts, points)))
    assert totals.set_index("metric")["value"]["new_batch"] == 1
    figure = scores.scoreboard(totals.assign(method="harmony"))
    assert "New batch" in [panel.get_title() for panel in figure.axes]

    table = metrics.on_training_labels(points, TRUTH, WHOLE.expression.batches)
    by_seed = table.loc[[*table.index] * 2].assign(
        method=np.repeat(["harmony", "label_control"], len(table)), seed=0
    )
    wide = summary.wide_table(summary.metrics_table(by_seed))
    assert wide["width"][0] == pytest.approx(np.sqrt(3) / 4)


def test_a_method_of_one_level_gets_the_subtypes_and_not_their_parent():
    batches = np.array(["a"] * 3 + ["b"] * 3)
    labels = np.array(["CD4", "CD8", "naive B", "T", "T", "B"])
    expression = Expression(sparse.csr_matrix((6, 1)), np.array(["G"]), batches)
    cells = Cells(expression, labels, {"CD4": "T", "CD8": "T", "naive B": "B"})
    assert visible(cells, catalogue.method("scanvi")).labels.tolist() == [
        "CD4",
        "CD8",
        "B",
        "",
        "",
        "B",
    ]
