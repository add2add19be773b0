"""Figures of score tables: one panel a score, one row a method."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sida.evaluation.summary import PAPER_METRICS, SCOREBOARD, role
from sida.report.figures import style


def _by_method(
    table: pd.DataFrame,
    scores: Sequence[str],
    heading: str,
    draw: Callable[[Axes, int, pd.DataFrame, str], None],
) -> Figure:
    methods = list(table["method"].unique())
    height = 0.16 * len(methods) + 0.5
    figure, axes = style.panels(len(scores), 3, height, extra=0.4, share_y=True)
    for panel, score in zip(axes, scores, strict=True):
        panel.set_title(style.SCORE_TITLES.get(score, score))
        panel.set_yticks(range(len(methods)), [style.short(style.title(name)) for name in methods])
        panel.set_ylim(len(methods) - 0.4, -0.6)
        panel.tick_params(axis="y", length=0)
        for row, method in enumerate(methods):
            values = table[(table["method"] == method) & (table["metric"] == score)]
            if values["value"].isna().all():
                panel.text(0.02, row, "does not apply", va="center", color="#777777", fontsize=6)
            else:
                draw(panel, row, values, style.ROLE_COLOURS[role(method)])
    figure.suptitle(heading)
    roles = {role(method) for method in methods}
    style.legend(figure, {name: c for name, c in style.ROLE_COLOURS.items() if name in roles})
    return figure


def _bar(panel: Axes, row: int, values: pd.DataFrame, colour: str, form: str = "z.2f") -> None:
    spread = values["value"].std()
    bars = panel.barh(
        row,
        values["value"].mean(),
        height=0.72,
        color=colour,
        xerr=spread if spread > 0 else None,
        error_kw={"elinewidth": 0.7},
    )
    panel.bar_label(bars, fmt=f"{{:{form}}}", padding=2, fontsize=6)


def _unit_axes(figure: Figure) -> Figure:
    for panel in figure.axes:
        panel.set(xlim=(min(0, panel.dataLim.x0), 1.16), xticks=np.linspace(0, 1, 5))
        panel.spines["bottom"].set_bounds(0, 1)
    return figure


def metrics(by_seed: pd.DataFrame) -> Figure:
    heading = "The SIDA paper's metrics, scored on the training labels"
    return _unit_axes(_by_method(by_seed, PAPER_METRICS, heading, _bar))


def scoreboard(by_seed: pd.DataFrame) -> Figure:
    heading = "Scoreboard: scored on what each method was not told"
    return _unit_axes(_by_method(by_seed, SCOREBOARD, heading, _bar))


def robustness(by_seed: pd.DataFrame) -> Figure:
    def dots(panel: Axes, row: int, values: pd.DataFrame, colour: str) -> None:
        panel.axhline(row, color="#eeeeee", lw=0.5, zorder=0)
        offsets = 0.4 * ((np.arange(len(values)) + 0.5) / len(values) - 0.5)
        panel.scatter(
            values["value"], row + offsets, s=9, color=colour, linewidths=0, clip_on=False
        )

    heading = "One dot for each seed, scored on the training labels"
    return _unit_axes(_by_method(by_seed, PAPER_METRICS, heading, dots))


def runtime(table: pd.DataFrame) -> Figure:
    titles = {"seconds": "Seconds", "cpu_seconds": "CPU seconds", "peak_mib": "Peak memory (MiB)"}
    long = table.rename(columns=titles).melt("method", list(titles.values()), "metric")

    def bar(panel: Axes, row: int, values: pd.DataFrame, colour: str) -> None:
        _bar(panel, row, values, colour, ".1f" if values["value"].mean() < 10 else ".0f")
        panel.margins(x=0.2)

    return _by_method(long, list(titles.values()), "Cost of one integration", bar)


def mapping_means(table: pd.DataFrame) -> Figure:
    if table.empty:
        return style.notice("No batch could be left out: that takes two labelled batches.")
    titles = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}
    by_query = table.groupby(["method", "query"], sort=False)[list(titles)].mean().reset_index()
    long = by_query.rename(columns=titles).melt("method", list(titles.values()), "metric")
    heading = "Leave-one-batch-out mapping: mean and spread over queries"
    return _unit_axes(_by_method(long, list(titles.values()), heading, _bar))
