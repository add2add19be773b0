"""The answer that opens the report, read off the scoreboard."""

from dataclasses import dataclass

import pandas as pd
from scipy.special import stdtrit

from sida.methods import catalogue

SMALLEST_CLEAR_GAP = 0.01
GAP_WITHOUT_REPEATS = 0.02
"""How far another seed can move the gap between two methods' means."""
NO_GAP = 0.002
CONFIDENCE = 0.95
MIXED, PARTLY_MIXED = 0.7, 0.4


@dataclass(frozen=True)
class Comparison:
    """Two methods' scores on the same draws of cells."""

    first: str
    second: str
    gains: dict[str, float]
    """Score by score, and in the `mean`."""
    clear: bool
    """Whether the gap in the mean stands out from its variation over seeds, by Student's t."""

    @property
    def gap(self) -> float:
        return self.gains["mean"]


@dataclass(frozen=True)
class Verdict:
    means: dict[str, float]
    """Best first, of the methods whose embedding the atlas holds, but for the label control."""
    lead: Comparison | None
    """The best method against the next."""
    labels: Comparison | None
    """The best method that was also scored without labels, against that run of itself."""
    response: float | None
    """The best method's, if a condition was declared and any type responds."""
    condition_kept: str
    """Empty without a condition."""

    @property
    def best(self) -> str:
        return next(iter(self.means), "")

    @property
    def labels_helped(self) -> str:
        if self.labels and self.labels.gap < NO_GAP:
            return "no"
        return "yes" if self.labels and self.labels.clear else "unclear"

    def table(self) -> pd.DataFrame:
        answers: dict[str, str | float] = {
            "best_method": self.best,
            "labels_helped": self.labels_helped,
        }
        if self.labels:
            answers |= {
                "labels_tested_on": self.labels.first,
                "labels_gain": round(self.labels.gap, 4),
            }
        if self.condition_kept:
            answers["condition_kept"] = self.condition_kept
            answers["response"] = "" if self.response is None else round(self.response, 4)
        return pd.DataFrame(answers.items(), columns=["question", "answer"])


def _compare(scores: pd.Series, first: str, second: str) -> Comparison:
    gaps = (scores[first] - scores[second]).dropna()
    means = gaps["mean"]
    noise = GAP_WITHOUT_REPEATS
    if len(means) > 1:
        noise = max(SMALLEST_CLEAR_GAP, stdtrit(len(means) - 1, (1 + CONFIDENCE) / 2) * means.sem())
    gains = gaps.groupby("metric", sort=False).mean().to_dict()
    return Comparison(first, second, gains, bool(abs(means.mean()) > noise))


def verdict(by_seed: pd.DataFrame, overcorrection: pd.DataFrame | None = None) -> Verdict:
    real = by_seed[~by_seed["method"].isin(catalogue.cheats())].dropna(subset="value")
    scores, entries = real.set_index(["method", "metric", "seed"])["value"], catalogue.registry()
    means = real[real["metric"] == "mean"].groupby("method", sort=False)["value"].mean()
    ranked = means.sort_values(ascending=False, kind="stable").index
    offered = [name for name in ranked if name not in entries or entries[name].steps]
    pairs = [(name, entries[name].without_labels) for name in ranked if name in entries]
    labels = next((_compare(scores, a, b) for a, b in pairs if b and b in ranked), None)
    lead = _compare(scores, *offered[:2]) if len(offered) > 1 else None
    best = offered[0] if offered else ""
    responses = real["value"][(real["method"] == best) & (real["metric"] == "response")]
    found = () if overcorrection is None else overcorrection[["method", "test"]].to_numpy().tolist()
    erased = [best, "condition"] in found
    kept = "unclear" if responses.empty else "no" if erased else "yes"
    declared = (by_seed["metric"] == "response").any()
    response = None if responses.empty else float(responses.mean())
    return Verdict(means[offered].to_dict(), lead, labels, response, kept if declared else "")


def mixing_means(mixing: pd.DataFrame) -> pd.DataFrame:
    """Methods × what was mixed: the mean over types, each weighted by its cells."""
    sums = mixing.assign(value=mixing["value"] * mixing["cells"])
    sums = sums.groupby(["method", "between"], sort=False)[["value", "cells"]].sum()
    return (sums["value"] / sums["cells"]).unstack()


def mixing_answer(means: pd.Series) -> str:
    """Batches that mix within studies that lie apart have not mixed."""
    return "Yes" if means.min() >= MIXED else "Partly" if means.min() >= PARTLY_MIXED else "No"
