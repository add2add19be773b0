from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from sida.benchmark import metrics
from sida.benchmark.mistakes import coarser_types
from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.cells import Cells
from sida.core.fit import Run
from sida.harmonise.single import cells_from
from sida.io.tables import tsv_text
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


def scored(**means):
    """A mean for each seed of each method."""
    return pd.DataFrame(
        {"method": name, "seed": seed, "metric": metric, "value": value}
        for name, values in means.items()
        for seed, value in enumerate(values)
        for metric in ("hidden", "mean")
    )


@pytest.mark.parametrize(
    ("with_labels", "answer"),
    [
        ([0.62, 0.72, 0.82], "yes"),  # far less than the seeds differ, but on each of them
        ([0.6, 0.7, 0.8], "no"),
        ([0.5, 0.6, 0.7], "no"),
        ([0.7, 0.65, 0.81], "unclear"),
        ([0.61, 0.72, 0.83], "unclear"),  # 3.5 standard errors, where three seeds need 4.3
    ],
)
def test_the_verdict_pairs_one_method_with_and_without_labels(with_labels, answer):
    others = {"harmony": [0.3] * 3, "label_control": [0.99] * 3}
    found = verdict(scored(sida_plus=with_labels, sida_plus_unlabelled=[0.6, 0.7, 0.8], **others))
    assert found.best == "sida_plus"
    assert found.table().set_index("question")["answer"]["labels_helped"] == answer
    assert "'" not in tsv_text(found.table())  # a loss is a number, and not an escaped formula
    assert (
        found.labels.gap
        == found.labels.gains["hidden"]
        == pytest.approx(np.mean(with_labels) - 0.7)
    )


@pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
def test_clusters_of_the_same_cells_do_not_help_as_labels():
    adata = ad.read_h5ad(Path(__file__).parents[1] / "resources/demo/baron_human.h5ad")
    cells, _ = cells_from(adata, batch_key=["batch"], label_key=None, source="demo")
    plain = method("sida_plus")(cells)
    clusters = KMeans(12, random_state=0).fit_predict(plain).astype(str)
    board = Scoreboard(cells.with_labels(clusters))
    runs = {"sida_plus": method("sida_plus"), "sida_plus_unlabelled": lambda _: plain}
    means = {name: [metrics.score(board, embed)["mean"]] for name, embed in runs.items()}
    assert verdict(scored(**means)).labels_helped == "no"


def test_two_batches_names_for_one_type_are_scored_as_one(board):
    words = [["CD16 Mono", "Naive CD4 T", "1"], ["FCGR3A+ Mono", "CD4 Memory T", "1"]]
    cells = board.cells.without_labels()
    named = cells.with_labels(
        np.array(words)[cells.expression.batch_codes, board.cells.label_codes]
    )
    truth = Scoreboard(named).truth
    assert [len(set(truth[board.cells.label_codes == code])) for code in range(3)] == [1, 2, 1]
    assert set(Scoreboard(named).holdouts["hidden"].given.types) == set(truth)


def test_beating_another_method_does_not_show_that_labels_helped():
    found = verdict(scored(sida=[0.9, 0.9], harmony=[0.5, 0.5]))
    assert (found.best, found.lead.clear, found.labels_helped) == ("sida", True, "unclear")
    assert verdict(scored(harmony=[np.nan])).table()["answer"].tolist() == ["", "unclear"]


def test_a_method_that_copies_its_labels_fails_the_tests_of_wrong_labels(board):
    scores = metrics.score(board, method("label_control"))
    assert scores["lumped"] == scores["continuity"] == 0
    assert scores["unmatched"] < 0.7
    assert metrics.score(board, method("limma"))["continuity"] == 1


def test_overcorrection_names_an_invented_gap(board):
    embeddings = {name: method("limma")(board.cells) for name in board.holdouts}
    pushed = board.holdouts["halved"].scored & (board.cells.labels == "type1")
    embeddings["halved"] = embeddings["halved"] + 30 * pushed[:, None]
    (gap,) = board.overcorrection(embeddings).to_dict("records")
    assert (gap["test"], gap["cell_type"], gap["after"]) == ("halved", "type1", 0)


def test_continuity_worked_by_hand(board):
    """Evenly spread, a quarter lie in the middle half of the way between the halves' centres."""
    place = np.zeros(540)
    place[board.truth == "type0"] = np.linspace(-1, 1, 180)
    whole, cut = (Trial(x[:, None], place > 0) for x in (place, place + 0.1 * np.sign(place)))
    ((_, kept),) = board.continuity(whole, cut)
    assert kept == pytest.approx(0.2 / 0.25, abs=0.04)


def test_scib_metrics_is_given_only_cells_whose_label_was_hidden():
    from sida.benchmark.scib import hidden_cells

    board = Scoreboard(make_cells())
    given = board.holdouts["hidden"].given.labels
    found = hidden_cells(board, {"hidden": np.arange(len(given))[:, None]})
    rows = found["embedding"].ravel()
    np.testing.assert_array_equal(rows, np.flatnonzero(given == ""))
    np.testing.assert_array_equal(found["annotations"]["label"], board.truth[rows])


def two_vocabularies(first, second):
    """Two studies of two batches each, and an embedding that joins each true type's cells."""
    cells = make_cells(sizes=(240,) * 4, types=4, genes=40)
    studies = cells.expression.batch_codes // 2
    cells.expression.obs["study"] = pd.Categorical(studies.astype(str))
    named = cells.with_labels(np.array([first, second])[studies, cells.label_codes])
    noise = np.random.default_rng(0).normal(size=(len(cells), 4))
    return Scoreboard(named), noise + 30 * np.eye(4)[cells.label_codes], studies


def test_joining_a_label_to_those_it_stands_for_is_no_overcorrection():
    board, joined, _ = two_vocabularies(["T", "T", "CD19+ B", "NK"], ["CD4 T", "CD8 T", "B", "NK"])
    assert board.meanings.nested == {("T", "CD4 T"), ("T", "CD8 T")}
    assert metrics.score(board, lambda _: joined)["hidden"] == 1
    assert board.overcorrection(dict.fromkeys(board.holdouts, joined)).empty
    assert "T" not in coarser_types(board.cells.with_labels(board.truth)).get("CD4 T", "").split(
        " or "
    )
    wrong = joined[:, :2]  # B and NK coincide
    table = board.overcorrection(dict.fromkeys(board.holdouts, wrong))
    assert "NK" in set(table["cell_type"]) and "T" not in set(table["cell_type"])


def test_a_label_does_not_stand_for_a_subtype_that_its_own_study_names():
    board, *_ = two_vocabularies(["T", "CD8 T", "B", "NK"], ["CD4 T", "CD8 T", "B", "NK"])
    assert board.meanings.nested == {("T", "CD4 T")}


def test_studies_that_lie_apart_show_although_their_batches_mix():
    board, joined, studies = two_vocabularies(["T", "T", "B", "NK"], ["CD4 T", "CD8 T", "B", "NK"])
    apart, together = (
        metrics.score(board, lambda _, gap=gap: joined + gap * studies[:, None]) for gap in (9, 0)
    )
    assert apart["study_mixing"] == 0 < 0.6 < apart["mixing"] and together["study_mixing"] > 0.9
    others = [value for name, value in apart.items() if name not in ("mean", "study_mixing")]
    assert apart["mean"] == pytest.approx(np.nanmean(others))
