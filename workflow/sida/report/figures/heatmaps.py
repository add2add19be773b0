"""Heatmaps of scores."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from sida.methods.catalogue import title
from sida.report.figures import style

MOST_TICKS = 45
MOST_NUMBERED_COLUMNS = 16


def heatmap(
    panel: Axes, values: pd.DataFrame, low: float, numbered: bool, ticks: int = MOST_TICKS
) -> ScalarMappable:
    """Values from `low` to 1. The result is what a colour bar needs."""
    rows, columns = (-(-count // ticks) for count in values.shape)
    cells = values.to_numpy(dtype=float)
    image = panel.imshow(cells, "viridis", aspect="auto", interpolation="none", vmin=low, vmax=1)
    for row, column in np.argwhere(numbered & ~np.isnan(cells)):
        ink = "black" if cells[row, column] > low + 0.65 * (1 - low) else "white"
        panel.text(
            column, row, f"{cells[row, column]:.2f}", c=ink, size=6, ha="center", va="center"
        )
    across, down = ([*map(style.short, names)] for names in (values.columns, values.index))
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    panel.set_xticks(range(0, len(across), columns), across[::columns], **slanted)
    panel.set_yticks(range(0, len(down), rows), down[::rows])
    panel.tick_params(length=0, labelsize=6)
    panel.spines[:].set_visible(False)
    return image


@style.styled
def mapping(table: pd.DataFrame) -> Figure:
    """Accuracy of each query under each target, one panel a method."""
    if table.empty:
        return style.notice("No batch could be left out: that takes two labelled batches.")
    methods, queries = table["method"].unique(), sorted(table["query"].unique())
    targets = int(table.groupby("method")["target"].nunique().max())
    columns = 4 if targets <= 4 else 3 if targets <= 7 else 2
    height = min(0.2 * max(len(queries), 2), 3) + 1.0
    figure, axes = style.panels(len(methods), columns, height, share_y=True)
    low = min(0.9, np.floor(table["accuracy"].min() * 10) / 10)
    for panel, method in zip(axes, methods, strict=True):
        rows = table[table["method"] == method].replace({"target": {"": "(direct)"}})
        values = rows.pivot(index="query", columns="target", values="accuracy").reindex(queries)
        image = heatmap(panel, values, low, numbered=max(targets, len(queries)) <= 11)
        panel.set_title(f"{title(method)}\nmean {rows['accuracy'].mean():.3f}")
    figure.supxlabel("Target batch", fontsize=7)
    figure.supylabel("Query batch", fontsize=7)
    figure.suptitle("Leave-one-batch-out mapping")
    figure.colorbar(image, ax=axes, label="Accuracy", aspect=min(30, 8 * figure.get_figheight()))
    return figure


@style.styled
def scoreboard_types(table: pd.DataFrame) -> Figure:
    """Each type's F1 with hidden labels."""
    rows = table[table["metric"] == "hidden"]
    if rows.empty:
        return style.notice("No type has enough cells in two batches to be scored.")
    values = rows.pivot(index="cell_type", columns="method", values="value")[
        rows["method"].unique()
    ]
    figure, (panel,) = style.panels(1, 1, 0.15 * len(values) + 1.0)
    numbered = values.shape[1] <= MOST_NUMBERED_COLUMNS
    image = heatmap(panel, values.rename(columns=title), 0, numbered, max(values.shape))
    figure.suptitle("Hidden labels recovered from other batches, by type")
    figure.colorbar(image, label="F1", aspect=30)
    return figure
