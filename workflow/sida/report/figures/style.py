"""What all figures share: fonts, colours, titles and saving."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sida.core.cells import UNLABELLED
from sida.core.files import atomic

WIDTH = 7.2  # inches: two journal columns
GREY = "#c8c8c8"
LONGEST_NAME = 32
ROLE_COLOURS = {
    "supervised": "#d55e00",
    "unsupervised": "#0072b2",
    "control": "#9a9a9a",
    "brought": "#009e73",
}
LAYOUT_TITLES = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
WIDE_COVERAGE_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS")

mpl.rcParams.update(
    {
        "font.family": [
            "DejaVu Sans",
            *sorted(set(WIDE_COVERAGE_FONTS) & set(font_manager.get_font_names())),
        ],
        "font.size": 7,
        "axes.titlesize": 8,
        "figure.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a cell type may be called $x$
    }
)


def short(name: str) -> str:
    """A name that fits a legend or an axis. Its end is kept, since that is where names differ."""
    if len(name) <= LONGEST_NAME:
        return name or "unlabelled"
    return f"{name[: LONGEST_NAME - 11]}…{name[-10:]}"


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name. Give it all of a collection's names, so that figures agree."""
    paired = [to_hex(mpl.colormaps["tab20"](number)) for number in range(20)]
    fixed = [colour for colour in paired[::2] + paired[1::2] if colour not in paired[14:16]]
    colours = {UNLABELLED: GREY}
    for number, name in enumerate(sorted(set(names) - {UNLABELLED})):
        further = (number * 0.618034 % 1, (0.95, 0.55)[number % 2], (0.45, 0.95, 0.7)[number % 3])
        colours[name] = fixed[number] if number < len(fixed) else to_hex(tuple(hsv_to_rgb(further)))
    return colours


def panels(
    count: int, columns: int, height: float, extra: float = 0.3, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A page-wide grid with `height` inches a row, and `extra` for titles and legends."""
    columns = max(1, min(columns, count))
    rows = max(1, -(-count // columns))
    figure = Figure(figsize=(WIDTH, rows * height + extra), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def legend(figure: Figure, colours: Mapping[str, str]) -> None:
    """A key under the figure, which grows to make room for it."""
    names = [short(name) for name in colours]
    columns = int(np.clip(125 // (max(map(len, names)) + 7), 1, 8))
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(names) // columns))
    dots = [Line2D([], [], marker="o", ls="", ms=4, color=colour) for colour in colours.values()]
    figure.legend(dots, names, loc="outside lower center", ncols=columns, handletextpad=0.1)


def notice(text: str) -> Figure:
    """Stands where a figure has nothing to show, and says why."""
    figure = Figure(figsize=(WIDTH, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def save(figure: Figure, paths: Iterable[str | Path]) -> None:
    for path in paths:
        with atomic(path) as scratch:
            undated = {"CreationDate": None} if scratch.suffix == ".pdf" else None
            figure.savefig(scratch, dpi=220, metadata=undated)
