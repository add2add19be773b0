"""Grids of cells in two dimensions."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from sida.methods.catalogue import title
from sida.report.figures import style

MOST_POINTS = 100_000


def draw_cells(
    axes: Axes, points: np.ndarray, colours: np.ndarray, total: int = 0
) -> PathCollection:
    """In shuffled order, so that no batch hides another. `total` cells set the size of a dot."""
    order = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
    size = float(np.clip(5000 / (total or len(order)), 0.15, 8))
    axes.set(xticks=[], yticks=[], box_aspect=1)
    axes.spines[:].set(visible=True, color="#dddddd")
    x, y = points[order].T
    return axes.scatter(x, y, c=colours[order], s=size, linewidths=0, rasterized=True)


def coloured(names: np.ndarray, palette: Mapping[str, str]) -> np.ndarray:
    present, codes = np.unique(names, return_inverse=True)
    return np.array([palette[name] for name in present])[codes]


@style.styled
def grid(
    layouts: Mapping[str, np.ndarray], names: np.ndarray, palette: Mapping[str, str], heading: str
) -> Figure:
    """One panel for each method's layout, with cells coloured by `names`."""
    columns = 3 if len(layouts) in (3, 5, 6, 9) else 4
    height = style.WIDTH / min(columns, len(layouts)) + 0.15
    figure, axes = style.panels(len(layouts), columns, height)
    colours, present = coloured(names, palette), set(np.unique(names))
    for panel, (method, points) in zip(axes, layouts.items(), strict=True):
        draw_cells(panel, points, colours)
        panel.set_title(title(method))
    figure.suptitle(heading)
    style.legend(figure, {name: colour for name, colour in palette.items() if name in present})
    return figure
