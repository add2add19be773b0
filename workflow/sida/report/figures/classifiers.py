"""Figures of the scDGN study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sida.methods.catalogue import classifiers, title
from sida.report.figures import style
from sida.report.figures.heatmaps import MOST_TICKS, heatmap
from sida.report.figures.scatter import coloured, draw_cells

MARKERS = "osD^vP*X"
MOST_CELLS = 1500
"""Representations are drawn for a stratified sample of this size."""


@style.styled
def scores(table: pd.DataFrame) -> Figure:
    """Each classifier's scores against the confounding of its training set."""
    figure, axes = style.panels(2, 2, 2.5, extra=0.6)
    order, colours = list(classifiers()), style.palette(classifiers())
    for panel, (score, name) in zip(
        axes, {"accuracy": "Accuracy", "macro_f1": "Macro F1"}.items(), strict=True
    ):
        for method in table["method"].unique():
            rows = table[table["method"] == method].sort_values("mutual_information")
            panel.errorbar(
                rows["mutual_information"],
                rows[score],
                rows[f"{score}_sd"].fillna(0),
                label=title(method),
                color=colours[method],
                marker=MARKERS[order.index(method) % len(MARKERS)],
                ls="--" if classifiers()[method].saw_test_cells else "-",
                ms=3.5,
                lw=0.9,
            )
        panel.set(xlabel="Mutual information of type and batch (bits)", ylabel=name)
    figure.suptitle("Classifying held-out batches")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@style.styled
def by_type(table: pd.DataFrame) -> Figure:
    """Accuracy of each type under each classifier, one panel a training set."""
    splits, types = table["split"].unique(), table["cell_type"].nunique()
    methods = table["method"].unique()
    height = min(0.15 * types, 5) + 1.0
    figure, axes = style.panels(len(splits), 3 if len(methods) <= 4 else 2, height, share_y=True)
    for panel, split in zip(axes, splits, strict=True):
        rows = table[table["split"] == split]
        values = rows.pivot(index="cell_type", columns="method", values="accuracy")[methods]
        image = heatmap(panel, values.rename(columns=title), 0, numbered=types < MOST_TICKS)
        bits = split.removeprefix("mi_")
        panel.set_title(
            "All training cells" if bits == split else f"Mutual information {bits} requested"
        )
    figure.suptitle("Accuracy on the held-out batches, by type")
    figure.colorbar(image, ax=axes, label="Accuracy", shrink=0.6, aspect=30)
    return figure


@style.styled
def representations(
    layouts: Mapping[tuple[str, str], np.ndarray],
    names: np.ndarray,
    palette: Mapping[str, str],
    heading: str,
) -> Figure:
    """One panel for each (classifier, kind of layout), with cells coloured by `names`."""
    columns = min(4, len(layouts))
    figure, axes = style.panels(len(layouts), columns, style.WIDTH / columns + 0.15)
    for panel, ((method, kind), points) in zip(axes, layouts.items(), strict=True):
        draw_cells(panel, points, coloured(names, palette))
        panel.set_title(f"{title(method)}, {style.LAYOUT_TITLES[kind]}")
    figure.suptitle(heading)
    style.legend(figure, {name: palette[name] for name in np.unique(names)})
    return figure
