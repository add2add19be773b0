"""The answer that opens the report, read off the scoreboard."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sida.methods.catalogue import cheats, role

SMALLEST_CLEAR_GAP = 0.01
GAP_WITHOUT_REPEATS = 0.04
"""How far another draw of hidden and shuffled cells can move a score."""


@dataclass(frozen=True)
class Comparison:
    """Two methods' mean scores, and whether the gap between them stands out from the seeds'."""

    first: str
    second: str
    gap: float
    clear: bool


@dataclass(frozen=True)
class Verdict:
    means: dict[str, float]
    """Best first, without the label control."""
    lead: Comparison | None
    """The best method against the next."""
    labels: Comparison | None
    """The best method that used labels against the best that did not."""
    gains: dict[str, float]
    """That comparison, score by score."""

    @property
    def best(self) -> str:
        return next(iter(self.means))


def _compare(means: pd.DataFrame, first: str, second: str) -> Comparison:
    pair = means.loc[[first, second]]
    gap = float(pair["value"].iloc[0] - pair["value"].iloc[1])
    if (pair["seeds"] > 1).all():
        noise = max(SMALLEST_CLEAR_GAP, 2 * np.sqrt((pair["sd"] ** 2 / pair["seeds"]).sum()))
    else:
        noise = GAP_WITHOUT_REPEATS
    return Comparison(first, second, gap, bool(abs(gap) > noise))


def verdict(scoreboard: pd.DataFrame) -> Verdict | None:
    """None where no score applies to these cells."""
    real = scoreboard[~scoreboard["method"].isin(cheats())].dropna(subset="value")
    means = real[real["metric"] == "mean"].set_index("method")
    means = means.sort_values("value", ascending=False, kind="stable")
    if means.empty:
        return None
    lead = _compare(means, *means.index[:2]) if len(means) > 1 else None
    supervised = [name for name in means.index if role(name) == "supervised"]
    others = [name for name in means.index if name not in supervised]
    if not (supervised and others):
        return Verdict(means["value"].to_dict(), lead, None, {})
    scores = real[real["metric"] != "mean"].set_index(["method", "metric"])["value"]
    gains = (scores[supervised[0]] - scores[others[0]]).to_dict()
    return Verdict(means["value"].to_dict(), lead, _compare(means, supervised[0], others[0]), gains)
