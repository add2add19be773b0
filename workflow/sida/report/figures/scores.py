"""Figures of score tables: one panel a score, one row a method."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sida.benchmark.metrics import titles
from sida.methods.catalogue import role, title
from sida.report.figures import style


def _by_method(
    table: pd.DataFrame, scores: Mapping[str, str], heading: str, dots: bool = False
) -> Figure:
    """Bars of the mean and standard deviation, or one dot a row."""
    roles = {method: role(method) for method in table["method"].unique()}
    colours = {method: style.ROLE_COLOURS[name] for method, name in roles.items()}
    figure, axes = style.panels(len(scores), 3, 0.16 * len(roles) + 0.5, extra=0.4, share_y=True)
    for panel, score in zip(axes, scores, strict=True):
        rows = table[table["metric"] == score]
        summary = rows.groupby("method")["value"].agg(["mean", "std"]).reindex(list(roles))
        if dots:
            places, inks = summary.index.get_indexer(rows["method"]), rows["method"].map(colours)
            panel.scatter(rows["value"], places, 12, inks, alpha=0.6, linewidths=0, clip_on=False)
        else:
            means, spreads = summary.fillna(0).to_numpy().T
            panel.barh(range(len(roles)), means, 0.72, color=[*colours.values()])
            panel.hlines(range(len(roles)), means - spreads, means + spreads, "black", lw=0.7)
        for row, (mean, sd) in enumerate(summary.fillna({"std": 0}).to_numpy()):
            if np.isnan(mean):
                panel.text(0.02, row, "does not apply", va="center", color="#777777", size=6)
            elif not dots:
                number = f" {mean:z.2f}" if mean < 10 else f" {mean:,.0f}"
                panel.text(max(mean + sd, 0), row, number, va="center", size=6)
        panel.set(title=scores[score], xlabel="", ylabel="", xmargin=0.2)
        panel.set_yticks(range(len(roles)), [style.short(title(name)) for name in roles])
        panel.set_ylim(len(roles) - 0.4, -0.6)
        panel.tick_params(axis="y", length=0, gridOn=dots, grid_color="#eeeeee")
    figure.suptitle(heading)
    style.legend(figure, {k: c for k, c in style.ROLE_COLOURS.items() if k in roles.values()})
    return figure


def _unit_axes(figure: Figure) -> Figure:
    for panel in figure.axes:
        panel.set(xlim=(min(0, panel.dataLim.x0), 1.16), xticks=np.linspace(0, 1, 5))
        panel.spines["bottom"].set_bounds(0, 1)
    return figure


@style.styled
def metrics(by_seed: pd.DataFrame) -> Figure:
    heading = "The SIDA paper's metrics, scored on the training labels"
    return _unit_axes(_by_method(by_seed, titles(scoreboard=False), heading))


@style.styled
def scoreboard(by_seed: pd.DataFrame) -> Figure:
    heading = "Scoreboard: scored on what each method was not told"
    return _unit_axes(_by_method(by_seed, titles(True, set(by_seed["metric"])), heading))


@style.styled
def robustness(by_seed: pd.DataFrame) -> Figure:
    heading = "One dot for each seed, scored on the training labels"
    return _unit_axes(_by_method(by_seed, titles(scoreboard=False), heading, dots=True))


@style.styled
def runtime(table: pd.DataFrame) -> Figure:
    names = {"seconds": "Seconds", "cpu_seconds": "CPU seconds", "peak_mib": "Peak memory (MiB)"}
    long = table.melt("method", list(names), "metric")
    return _by_method(long, names, "Cost of one integration")


@style.styled
def mapping_means(table: pd.DataFrame) -> Figure:
    if table.empty:
        return style.notice("No batch could be left out: that takes two labelled batches.")
    names = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}
    by_query = table.groupby(["method", "query"], sort=False)[list(names)].mean().reset_index()
    long = by_query.melt("method", list(names), "metric")
    heading = "Leave-one-batch-out mapping: mean and spread over queries"
    return _unit_axes(_by_method(long, names, heading))
