"""The table of metrics. Rules, tables, figures and the report all follow it."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from sida.benchmark import paper_metrics as paper
from sida.benchmark import scoreboard as board
from sida.benchmark.mistakes import FEWEST_TO_MERGE
from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.benchmark.truth import groups_batches
from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.neighbours import FEWEST_TO_MIX
from sida.core.sampling import covering_sample


@dataclass(frozen=True)
class Metric:
    title: str
    """Empty for a part of another metric, which only the long tables show."""
    function: Callable[..., Any]
    holdouts: tuple[str, ...] = ()
    """With any, it is on the scoreboard: `function(board, *trials)` gives a value for each type.
    With none, it is scored on the training labels, as `function(paper_metrics.Scored)`."""
    why_missing: str = ""
    parts: tuple[str, ...] = ()
    """The names of further values that `function` returns."""
    applies: Callable[[Expression], object] = bool
    """Whether a collection has what it is about. If not, it is left out."""
    in_mean: bool = True


NO_VOTE = (
    f"no type has {board.FEWEST_TO_SCORE} scored cells and {board.FEWEST_TO_LEARN} in other batches"
)
NO_MIXING = f"no type has {FEWEST_TO_MIX} cells and occurs in two batches"
NO_STUDIES = f"no type has {FEWEST_TO_MIX} cells and occurs in two studies"
NO_STRUCTURE = f"no batch has {board.FEWEST_WITH_STRUCTURE} cells of one type"
NO_SUBTYPE = f"among types with a coarser one, {NO_VOTE}"
NO_LUMP = f"no batch has two types of {FEWEST_TO_MERGE} cells, the smaller in other batches too"
NO_BOTH = "it needs both the hidden labels and the mixing"
NO_RESPONSE = "in no sizeable type do the conditions differ beyond their own samples"
NO_HALVES = f"no type has {FEWEST_TO_MERGE} cells that differ"

METRICS = {
    "hidden": Metric("Hidden labels", Scoreboard.transfer, ("hidden",), NO_VOTE),
    "subtype": Metric("Subtypes", Scoreboard.transfer, ("subtype",), NO_SUBTYPE),
    "noisy": Metric("Noisy labels", Scoreboard.transfer, ("noisy",), NO_VOTE),
    "lumped": Metric("Lumped types", Scoreboard.recall, ("lumped",), NO_LUMP),
    "unmatched": Metric("Unmatched names", Scoreboard.transfer_and_mixing, ("unmatched",), NO_BOTH),
    "continuity": Metric("No false gaps", Scoreboard.continuity, ("given", "halved"), NO_HALVES),
    "mixing": Metric("Batches mixed", Scoreboard.mixing, ("hidden",), NO_MIXING),
    "study_mixing": Metric(
        "Studies mixed",
        Scoreboard.study_mixing,
        ("hidden",),
        NO_STUDIES,
        applies=lambda expression: groups_batches(expression.obs),
        in_mean=False,
    ),
    "structure": Metric("Detail kept", Scoreboard.structure, ("hidden",), NO_STRUCTURE),
    "response": Metric(
        "Condition kept",
        Scoreboard.response,
        ("hidden",),
        NO_RESPONSE,
        applies=attrgetter("design"),
    ),
    "positive_rate": Metric("Positive rate", paper.positive_rate),
    "true_positive_rate": Metric("True-positive rate", paper.true_positive_rate),
    "kbet": Metric("kBET acceptance", paper.kbet),
    "lisi_f1": Metric("LISI F1", paper.lisi_f1),
    "ilisi": Metric("", paper.ilisi),
    "clisi": Metric("", paper.clisi),
    "asw_f1": Metric("ASW F1", paper.asw, parts=("asw_type", "asw_batch")),
    "ari_f1": Metric("ARI F1", paper.ari, parts=("ari_type", "ari_batch")),
}

MEANINGS = {
    "mean": "The mean of the other scores.",
    "hidden": "With half of the labels hidden, how well other batches name those cells.",
    "subtype": "Given only coarse labels, how well the subtypes still match across batches.",
    "noisy": "With a fifth of the labels shuffled, how well those cells find their true type.",
    "lumped": "When a batch gives one type its neighbour's name, how many cells are put right.",
    "unmatched": "When each study has only its own cluster numbers, how well types match and mix.",
    "continuity": "When one type is given two names, how little of a gap opens between the halves.",
    "mixing": "How evenly the batches mix within each type and condition.",
    "study_mixing": "The same between whole studies, which is harder. It is not in the mean.",
    "structure": "How many of a cell's neighbours in its own batch stay its neighbours.",
    "response": "How far the conditions stay apart, within the types that respond.",
    "positive_rate": "The share of cells whose neighbours are of their own type.",
    "true_positive_rate": "The share of cells for which that holds and the batches are mixed too.",
    "kbet": "The share of neighbourhoods whose batches are as mixed as chance would have them.",
    "lisi_f1": "Many batches and few types around each cell, as one score.",
    "asw_f1": "Compact types and overlapping batches, by silhouette width.",
    "ari_f1": "Clusters that follow the types and not the batches.",
}
"""One sentence for the report, where a score first appears."""


def titles(scoreboard: bool, scored: Container[str] = METRICS) -> dict[str, str]:
    """The metrics to show: the scoreboard's under their mean, or those on the training labels."""
    wanted = {name: m for name, m in METRICS.items() if name in scored}
    shown = {name: m.title for name, m in wanted.items() if bool(m.holdouts) == scoreboard}
    return ({"mean": "Mean"} if scoreboard else {}) | {k: v for k, v in shown.items() if v}


def on_training_labels(
    embedding: np.ndarray, labels: np.ndarray, batches: np.ndarray, max_cells: int = 20_000
) -> pd.DataFrame:
    """Scored on the labelled cells, or on one stratified sample that all methods share."""
    rows = np.flatnonzero(labels != UNLABELLED)
    rows = rows[covering_sample(labels[rows], batches[rows], max_cells)]
    types, batches = (np.unique(names[rows], return_inverse=True)[1] for names in (labels, batches))
    scored, records = paper.Scored(embedding[rows], types, batches), []
    for name, metric in METRICS.items():
        if metric.holdouts:
            continue
        names = (name, *metric.parts)
        try:
            values, reason = np.atleast_1d(metric.function(scored)), ""
        except paper.NotApplicable as why:
            values, reason = np.full(len(names), np.nan), str(why)
        records += [(n, float(v), len(rows), reason) for n, v in zip(names, values, strict=True)]
    return pd.DataFrame(records, columns=["metric", "value", "cells", "reason"])


def by_type(scoreboard: Scoreboard, embeddings: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """`metric`, `cell_type` and `value`, from the embedding made under each holdout."""
    trials = {name: Trial(embeddings[name], h.scored) for name, h in scoreboard.holdouts.items()}
    records = [
        (name, *entry)
        for name, metric in METRICS.items()
        if metric.holdouts and metric.applies(scoreboard.cells.expression)
        for entry in metric.function(scoreboard, *map(trials.get, metric.holdouts))
    ]
    return pd.DataFrame(records, columns=["metric", "cell_type", "value"]).astype({"value": float})


def totals(scoreboard: Scoreboard, of_types: pd.DataFrame) -> pd.DataFrame:
    """Each score, and the mean of those that apply."""
    wanted = {name: m for name, m in METRICS.items() if m.applies(scoreboard.cells.expression)}
    why = {name: metric.why_missing for name, metric in wanted.items() if metric.holdouts}
    why["mean"] = "none of the scores applies"
    values = of_types.groupby("metric")["value"].mean()
    values["mean"] = values.filter([name for name, m in METRICS.items() if m.in_mean]).mean()
    table = values.reindex(list(why)).rename_axis("metric").reset_index()
    reasons = table["metric"].map(why).where(table["value"].isna(), "")
    sizes = len(scoreboard.structure_rows), len(scoreboard.rows)
    return table.assign(cells=np.where(table["metric"] == "structure", *sizes), reason=reasons)


def score(scoreboard: Scoreboard, integrate: Callable[[Cells], np.ndarray]) -> dict[str, float]:
    """Run a method under each holdout, and give its scores by name."""
    embeddings = {name: integrate(holdout.given) for name, holdout in scoreboard.holdouts.items()}
    table = totals(scoreboard, by_type(scoreboard, embeddings))
    return table.set_index("metric")["value"].to_dict()
