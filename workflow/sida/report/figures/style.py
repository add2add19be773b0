"""What all figures share: fonts, colours, titles and saving."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from sida.core.files import atomic
from sida.report.colours import DPI, GREY, palette

__all__ = ["GREY", "palette"]

WIDTH = 7.2  # inches: two journal columns
LONGEST_NAME, WHOLE_NAME = 32, 56
TEXT = 6.5  # points: the smallest that a page shows legibly
ROLE_COLOURS = {
    "supervised": "#d55e00",
    "unsupervised": "#0072b2",
    "control": "#9a9a9a",
    "brought": "#009e73",
}
LAYOUT_TITLES = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
WIDE_COVERAGE_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS")

LOOK: dict[Any, Any] = {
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


@contextmanager
def _look() -> Iterator[None]:
    """`rc_context` would also undo what a notebook's backend sets when the first figure is made."""
    before = {key: mpl.rcParams[key] for key in LOOK}
    mpl.rcParams.update(LOOK)
    try:
        yield
    finally:
        mpl.rcParams.update(before)


styled = _look()
"""For each function that draws, so that the user's own settings stay as they are."""


def short(name: str, longest: int = LONGEST_NAME) -> str:
    """A name that fits a legend or an axis. Its end is kept, since that is where names differ."""
    if len(name) <= longest:
        return name or "unlabelled"
    return f"{name[: longest - 11]}…{name[-10:]}"


@cache
def width_of(text: str) -> float:
    """In inches, at the size `TEXT`."""
    font = font_manager.FontProperties(family=LOOK["font.family"], size=TEXT)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def axes(ax: Axes | None, height: float, width: float = WIDTH) -> Axes:
    """The user's, or those of a new figure of this size, which a notebook will show."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").subplots()
    return ax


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
    names = [short(name, WHOLE_NAME) for name in colours]
    widths = np.array([*map(width_of, names)]) * 7 / TEXT + 0.33
    needed = {
        n: sum(map(np.max, np.array_split(widths, n))) for n in range(1, min(9, len(names) + 1))
    }
    columns = max((n for n, inches in needed.items() if inches < WIDTH - 0.1), default=1)
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(names) // columns))
    dots = [Line2D([], [], marker="o", ls="", ms=4, color=colour) for colour in colours.values()]
    figure.legend(
        dots, names, loc="outside lower center", ncols=columns, handletextpad=0.1, columnspacing=1
    )


@styled
def notice(text: str) -> Figure:
    """Stands where a figure has nothing to show, and says why."""
    figure = Figure(figsize=(WIDTH, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


@styled
def save(figure: Figure, paths: Iterable[str | Path]) -> None:
    for path in paths:
        with atomic(path) as scratch:
            undated = {"CreationDate": None} if scratch.suffix == ".pdf" else None
            figure.savefig(scratch, dpi=DPI, metadata=undated)
        figure.set_layout_engine("none")  # or each further format would lay it out again
