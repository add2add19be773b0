"""What each batch's labels stand for, in the types that all batches share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sida.core.cells import UNLABELLED
from sida.labels.spelling import words
from sida.report.figures import style

KINDS = ("split between types", "under another name", "unlabelled", "as named")
MOST_ROWS, MOST_AS_NAMED = 70, 10
SMALLEST_SHARE = 0.03
"""Smaller shares are left blank, which bounds the segments of a row."""
CLEAR = 0.8
"""A label stands for one type if that type has more than this share of its cells."""
PRIOR_CELLS = 20
"""Rows are ranked by share * cells / (cells + PRIOR_CELLS), so that a few strays do not lead."""
OWN = "#e4e4e4"
OTHERS = ("#f0a868", "#8ec3e6", "#86d0b0", "#e3b3d0")


def draw(table: pd.DataFrame) -> Figure:
    """One stacked bar for each batch and label, with those that depart from their name first.

    `table` has the columns `batch`, `label`, `type`, `cells` and `share`: the number and the share
    of that batch's cells with that label which are taken to be of that type.
    """
    if table.empty:
        return style.notice("No label could be compared with the shared types.")
    own = [words(a) == words(b) for a, b in zip(table["label"], table["type"], strict=True)]
    table = table.assign(own=own, other=table["share"] * ~np.array(own))
    labels = table.sort_values("share").groupby(["batch", "label"], observed=True)
    rows = labels.agg({"cells": "sum", "other": "sum", "share": "last", "type": "last"})
    rows["kind"] = _kinds(rows)
    shown = _notable(rows)

    figure, (panel,) = style.panels(1, 1, 0.135 * len(shown) + 0.5, extra=0.6)
    for row, key in enumerate(shown.index):
        _bar(panel, row, labels.get_group(key))
    names = [f"{style.short(batch)}: {style.short(label)}" for batch, label in shown.index]
    panel.set_yticks(range(len(shown)), names, size=6)
    counts = panel.secondary_yaxis("right", ylabel="Cells", frame_on=False)
    counts.set_yticks(range(len(shown)), [f"{cells:,.0f}" for cells in shown["cells"]], size=6)
    for side in (panel, counts):
        side.tick_params(axis="y", length=0)
    panel.hlines(np.flatnonzero(np.diff(shown["kind"].cat.codes)) + 0.5, 0, 1, "black", lw=0.6)
    panel.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
    panel.set_xlabel(
        f"Share of cells. Grey: the type so named. Blank: under {SMALLEST_SHARE:.0%} each"
    )
    left_out = f"\nNot shown: {_tally(rows.drop(shown.index))}" if len(shown) < len(rows) else ""
    panel.set_title(f"From the top: {_tally(shown)}{left_out}", size=7)
    figure.suptitle("What each batch's labels stand for")
    return figure


def _kinds(rows: pd.DataFrame) -> pd.Categorical:
    split, renamed, unlabelled, as_named = KINDS
    cases = {
        unlabelled: rows.index.get_level_values("label") == UNLABELLED,
        split: rows["share"] <= CLEAR,
        renamed: rows["other"] > CLEAR,
    }
    return pd.Categorical(np.select(list(cases.values()), list(cases), as_named), KINDS, True)


def _notable(rows: pd.DataFrame) -> pd.DataFrame:
    """Split and renamed labels take turns, so that neither crowds the other out; then the rest.

    Split labels are ordered by their departure, and the rest by type, so that synonyms meet.
    """
    codes = rows["kind"].cat.codes
    departure = rows["other"].where(codes > 0, 1 - rows["share"])
    weight = departure * rows["cells"] / (rows["cells"] + PRIOR_CELLS)
    rank = weight.groupby(codes).rank(method="first", ascending=False)
    group = rows["type"].astype(str).where(codes > 0, "")
    rows = rows.assign(rank=rank, turn=codes.clip(lower=1), group=group)
    rows = rows[(rows["kind"] != KINDS[-1]) | (rows["rank"] <= MOST_AS_NAMED)]
    return rows.sort_values(["turn", "rank"]).head(MOST_ROWS).sort_values(["kind", "group", "rank"])


def _tally(rows: pd.DataFrame) -> str:
    counts = rows["kind"].value_counts(sort=False)
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)


def _bar(panel: Axes, row: int, parts: pd.DataFrame) -> None:
    parts = parts[parts["share"] >= SMALLEST_SHARE].sort_values(["own", "share"], ascending=False)
    colours = [OWN if own else OTHERS[n % len(OTHERS)] for n, own in enumerate(parts["own"])]
    starts = parts["share"].cumsum() - parts["share"]
    bars = panel.barh(row, parts["share"], 0.9, starts, color=colours, edgecolor="white")
    captions = list(map(_caption, parts["type"], parts["share"]))
    panel.bar_label(bars, captions, label_type="center", size=6)


def _caption(name: str, share: float) -> str:
    """As much of "40% NK" as fits its segment; a whole bar holds about 70 letters."""
    room, name = int(70 * share), style.short(name)
    if len(name) + 4 <= room:
        return f"{share:.0%} {name}"
    return name if len(name) <= room else f"{name[: room - 1]}…" if room > 3 else ""
