import numpy as np
import pandas as pd
import pytest

from sida.benchmark import metrics
from sida.benchmark.mistakes import coarser_types
from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.cells import Cells
from sida.core.fit import Run
from sida.labels.hierarchy import true_labels
from sida.methods.runner import run_method
from sida.report.verdict import verdict
from synthetic import make_cells

PARENTS = {"type0": "parent", "type1": "parent"}


@pytest.fixture(scope="module")
def board():
    cells = make_cells(sizes=(270, 270), batch_effect=0.6)
    return Scoreboard(Cells(cells.expression, cells.labels, PARENTS))


def method(name):
    return lambda cells: run_method(name, cells, Run()).embedding


def test_the_labels_alone_win_nothing(board):
    scores = metrics.score(board, method("label_control"))
    assert max(scores["hidden"], scores["noisy"]) < 0.5
    assert scores["subtype"] < 0.65
    assert abs(scores["structure"]) < 0.03


def test_mixing_and_structure_tell_methods_apart(board):
    plain, corrected = (
        metrics.score(board, method("unintegrated")),
        metrics.score(board, method("limma")),
    )
    assert plain["mixing"] < 0.05 < 0.3 < corrected["mixing"]
    assert plain["structure"] > 0.3
    assert corrected["hidden"] == corrected["subtype"] == corrected["noisy"] == 1
    assert plain["mean"] == pytest.approx(np.mean([plain[k] for k in plain if k != "mean"]))


def test_the_vote_worked_by_hand():
    # Batch 0 lies as its types do. In batch 1, ten of the thirty b cells lie with the a cells.
    expression = make_cells(sizes=(120,)).expression
    expression.batches = np.repeat(["0", "1"], 60)
    board = Scoreboard(Cells(expression, np.tile(np.repeat(["a", "b"], 30), 2)))
    points = np.repeat([0.0, 9, 0, 9], [30, 30, 40, 20])[:, None]
    assert dict(board.transfer(Trial(points, np.arange(120) >= 60))) == pytest.approx(
        {"a": 6 / 7, "b": 0.8}
    )


def test_overcorrection_names_the_merged_pair(board):
    noise = np.random.default_rng(0).normal(size=(540, 3))
    merged = noise + 30 * (board.cells.labels == "type2")[:, None]
    table = board.overcorrection(dict.fromkeys(board.holdouts, merged))
    pairs = set(zip(table["cell_type"], table["merged_with"], strict=True))
    assert pairs == {("type0", "type1"), ("type1", "type0")}
    assert board.overcorrection(dict.fromkeys(board.holdouts, method("limma")(board.cells))).empty


def test_only_a_label_that_stands_in_for_its_subtypes_collapses_them():
    cells = make_cells(genes=5)
    beside = Cells(cells.expression, cells.labels, {"type1": "type0"})
    np.testing.assert_array_equal(true_labels(beside), cells.labels)
    in_place = (cells.expression.batches == "b0") & (cells.labels != "type2")
    mixed = Cells(cells.expression, np.where(in_place, "parent", cells.labels), PARENTS)
    assert set(true_labels(mixed)) == {"parent", "type2"}


def test_without_parents_the_most_similar_types_are_merged():
    cells = make_cells(sizes=(200, 200))
    split = np.where((cells.labels == "type1") & (np.arange(400) % 2 == 0), "twin", cells.labels)
    assert coarser_types(cells.with_labels(split)).keys() == {"twin", "type1"}


@pytest.mark.parametrize("siblings", [0, 3])
def test_a_parent_that_only_renames_a_type_gives_nothing_away(siblings):
    cells = make_cells(sizes=(270, 270))
    labels = np.where(np.arange(540) < siblings, "rare", cells.labels)
    board = Scoreboard(Cells(cells.expression, labels, {"type0": "parent", "rare": "parent"}))
    assert metrics.score(board, method("label_control"))["subtype"] < 0.65


def test_structure_survives_a_sample_of_many_batches():
    board = Scoreboard(make_cells(sizes=[150] * 40, types=2, genes=40), max_cells=1500)
    totals = metrics.totals(
        board, metrics.by_type(board, dict.fromkeys(board.holdouts, board.cells.expression.pcs))
    )
    structure = totals.set_index("metric").loc["structure"]
    assert structure["value"] > 0.5
    assert structure["cells"] == 1500


@pytest.mark.parametrize("labelled", [True, False])
def test_scores_that_do_not_apply_say_why(labelled):
    cells = make_cells(sizes=(40,))
    small = Scoreboard(cells if labelled else cells.without_labels())
    embeddings = dict.fromkeys(small.holdouts, cells.expression.pcs)
    totals = metrics.totals(small, metrics.by_type(small, embeddings))
    assert totals["value"].isna().all()
    assert totals["reason"].str.len().min() > 10
    assert small.overcorrection(embeddings).empty


@pytest.mark.parametrize(
    ("supervised", "gap", "clear"), [(0.8, 0.1, True), (0.705, 0.005, False), (0.5, -0.2, True)]
)
def test_verdict_sets_the_best_with_labels_against_the_best_without(supervised, gap, clear):
    means = {"unintegrated": 0.6, "harmony": 0.7, "sida": supervised, "label_control": 0.99}
    table = pd.DataFrame(
        {"method": name, "metric": metric, "value": value, "sd": 0.01, "seeds": 3}
        for name, value in means.items()
        for metric in ("hidden", "mean")
    )
    answer = verdict(table)
    assert answer.best == ("sida" if gap > 0 else "harmony")
    assert (answer.labels.first, answer.labels.second, answer.labels.clear) == (
        "sida",
        "harmony",
        clear,
    )
    assert answer.labels.gap == answer.gains["hidden"] == pytest.approx(gap)
