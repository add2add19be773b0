"""Heatmaps of scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from sida.report.figures import style

MOST_TICKS = 45
MOST_NUMBERED_COLUMNS = 16


def heatmap(panel: Axes, values: pd.DataFrame, low: float, numbered: bool) -> AxesImage:
    image = panel.imshow(values.to_numpy(float), cmap="viridis", vmin=low, vmax=1, aspect="auto")
    for axis, names in ((panel.xaxis, values.columns), (panel.yaxis, values.index)):
        step = -(-len(names) // MOST_TICKS)
        axis.set_ticks(range(0, len(names), step), [style.short(name) for name in names[::step]])
    panel.tick_params(length=0, labelsize=6 if numbered or max(values.shape) < 25 else 4)
    for label in panel.get_xticklabels():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    panel.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values.to_numpy(float)):
        if numbered and np.isfinite(value):
            ink = "black" if value > low + 0.6 * (1 - low) else "white"
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, size=5.5)
    return image


def mapping(table: pd.DataFrame) -> Figure:
    """Accuracy of each query under each target, one panel a method."""
    if table.empty:
        return style.notice("No batch could be left out: that takes two labelled batches.")
    methods, queries = table["method"].unique(), sorted(table["query"].unique())
    targets = table.groupby("method")["target"].nunique().max()
    columns = 4 if targets <= 4 else 3 if targets <= 7 else 2
    height = min(0.2 * max(len(queries), 2), 3) + 1.0
    figure, axes = style.panels(len(methods), columns, height, share_y=True)
    low = min(0.9, np.floor(table["accuracy"].min() * 10) / 10)
    for panel, method in zip(axes, methods, strict=True):
        rows = table[table["method"] == method].replace({"target": {"": "(direct)"}})
        values = rows.pivot(index="query", columns="target", values="accuracy").reindex(queries)
        image = heatmap(panel, values, low, numbered=max(targets, len(queries)) <= 11)
        panel.set_title(f"{style.title(method)}\nmean {rows['accuracy'].mean():.3f}")
    figure.supxlabel("Target batch", fontsize=7)
    figure.supylabel("Query batch", fontsize=7)
    figure.suptitle("Leave-one-batch-out mapping")
    figure.colorbar(image, ax=axes, label="Accuracy", aspect=min(30, 8 * figure.get_figheight()))
    return figure


def scoreboard_types(table: pd.DataFrame) -> Figure:
    """Each type's F1 with hidden labels."""
    rows = table[table["metric"] == "hidden"]
    if rows.empty:
        return style.notice("No type has enough cells in two batches to be scored.")
    values = rows.pivot(index="cell_type", columns="method", values="value")[
        rows["method"].unique()
    ]
    figure, (panel,) = style.panels(1, 1, min(0.17 * len(values), 7) + 1.0)
    numbered = values.shape[1] <= MOST_NUMBERED_COLUMNS and len(values) <= MOST_TICKS
    image = heatmap(panel, values.rename(columns=style.title), 0, numbered)
    figure.suptitle("Hidden labels recovered from other batches, by type")
    figure.colorbar(image, label="F1", aspect=30)
    return figure
