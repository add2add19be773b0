"""Query cells on the reference's UMAP."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sida.report.figures import style
from sida.report.figures.scatter import MOST_POINTS, coloured, draw_cells

UNKNOWN_COLOUR = "#000000"
BACKGROUND = "#e4e4e4"


@style.styled
def on_reference(
    name: str,
    reference: np.ndarray,
    points: np.ndarray,
    obs: pd.DataFrame,
    palette: Mapping[str, str],
) -> Figure:
    """`reference` and `points` are UMAP coordinates; `obs` is what mapping said of the query."""
    figure, (by_type, by_novelty) = style.panels(2, 2, 3.4)
    labels = obs["predicted_label"].to_numpy(dtype=str)
    colours = {label: palette.get(label, UNKNOWN_COLOUR) for label in np.unique(labels)}
    total = min(max(len(reference), len(points)), MOST_POINTS) // 3
    for panel in (by_type, by_novelty):
        draw_cells(panel, reference, np.full(len(reference), BACKGROUND), total)
    draw_cells(by_type, points, coloured(labels, colours), total)
    dots = draw_cells(by_novelty, points, obs["novelty"].to_numpy(dtype=float), total)
    for population, rows in (
        obs.reset_index(drop=True).groupby("population", observed=True).groups.items()
    ):
        top = np.median(points[rows, 0]), points[rows, 1].max()
        by_type.annotate(population, top, (0, 2), textcoords="offset points", ha="center", size=6)
    by_type.set_title("Predicted type")
    by_novelty.set_title("Novelty")
    figure.colorbar(dots, ax=by_novelty, shrink=0.7, aspect=30)
    figure.suptitle(f"{name} on the reference's UMAP")
    style.legend(figure, colours)
    return figure
