"""The atlas's types: their tree, each study's labels for them, their markers and their shares.

The first two lay out text, so their x is in inches and their y in lines.
"""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sida.core.markers import FEWEST_CELLS, Markers
from sida.labels.spelling import words
from sida.report.figures import style
from sida.report.types import DOUBTED, MATCHED, Types

LINE, INDENT, GAP = 0.14, 0.11, 0.16
MOST_STUDIES, MOST_BATCHES, MOST_DOTTED, TYPES_IN_PANEL = 24, 60, 96, 16
SMALLEST_SHARE, WHOLE_SHARE, LETTERS_ACROSS = 0.1, 0.95, 140
SAME = "●"
INKS = {DOUBTED: "#c43c00", MATCHED: "#0060b0"}
BRANCHES: dict[str, Any] = {"color": "#8a94a3", "linewidth": 0.7}


@style.styled
def tree(types: Types, ax: Axes | None = None) -> Axes:
    sizes, children = types.counts.sum(axis=1), pd.Series(list(types.lineages), dtype=object)
    families = children.groupby(children.map(types.parents)).agg(list)
    texts = {
        name: f"{style.short(name, style.WHOLE_NAME)}  {size:,}" for name, size in sizes.items()
    }
    leaves = [name for name in types.lineages if name not in families]
    y: dict[str, float] = {name: row for row, name in enumerate(leaves)}
    for name in reversed(types.lineages):
        if name in families:
            y[name] = (y[families[name][0]] + y[families[name][-1]]) / 2
    x, ends = {}, {"": 0.0}
    for name in types.lineages:
        x[name] = ends[types.parents[name]] + GAP
        ends[name] = x[name] + 1.08 * style.width_of(texts[name]) + GAP  # a screen's text is wider
    width = max(*ends.values(), style.WIDTH - 0.2)
    ax = style.axes(ax, 1.2 * LINE * len(leaves) + 0.3, width + 0.2)
    lines = [
        [(ends[up], y.get(up, y[children[0]])), (ends[up], y[name]), (x[name], y[name])]
        for name, up in types.parents.items()
    ]
    lines += [[(ends[n] - GAP / 3, y[n]), (ends[n], y[n])] for n in families.index if n]
    ax.add_collection(LineCollection(lines, **BRANCHES))
    colours = [types.palette[name] for name in x]
    ax.scatter([*x.values()], [y[name] for name in x], 24, colours, linewidths=0, zorder=2)
    for name, text in texts.items():
        ax.text(x[name] + GAP / 2, y[name], text, va="center", size=style.TEXT, in_layout=False)
    ax.set(
        xlim=(-0.02, width), ylim=(len(leaves) - 0.3, -0.7), frame_on=False, xticks=[], yticks=[]
    )
    ax.set_title("The tree of types, with the cells on each branch")
    return ax


def _entries(types: Types) -> pd.DataFrame:
    """What is written in the grid, each on its `line` of a type's row."""
    table, sizes = types.labels, types.cells["study"].value_counts()
    if len(sizes) > MOST_STUDIES:
        rest = sizes.index[MOST_STUDIES - 1 :]
        table = table.assign(study=table["study"].mask(table["study"].isin(rest), "all others"))
        groups = table.sort_values("cells").groupby(["study", "label", "type"], as_index=False)
        table = groups.agg({"cells": "sum", "how": "last"})
    totals = table.groupby(["study", "label"])["cells"]
    table = table.assign(share=table["cells"] / totals.transform("sum"))
    many = (table["share"] >= SMALLEST_SHARE) & (table["cells"] >= FEWEST_CELLS)
    table = table[many | (table["cells"] == totals.transform("max"))]
    table = table.sort_values("cells", ascending=False, kind="stable")
    texts = [
        (SAME if words(label) == words(name) else style.short(label))
        + (f" {share:.0%}" if share < WHOLE_SHARE else "")
        for label, name, share in table[["label", "type", "share"]].to_numpy()
    ]
    letters = max(12, LETTERS_ACROSS // table["study"].nunique())
    table = table.assign(text=[wrap(text, letters) for text in texts]).explode("text")
    return table.assign(line=table.groupby(["study", "type"]).cumcount().to_numpy())


@style.styled
def labels(types: Types, ax: Axes | None = None) -> Axes:
    """A row for each type, and in each study's column the labels whose cells are of that type."""
    entries, lineages = _entries(types), types.lineages
    heights = entries.groupby("type")["line"].max().reindex(list(lineages), fill_value=0) + 1
    y = heights.cumsum() - heights
    x = {name: INDENT * (len(line) - 1) for name, line in lineages.items()}
    names = {name: style.short(name, style.WHOLE_NAME) for name in lineages}
    left = max(x[name] + style.width_of(text) for name, text in names.items()) + GAP
    widths = entries["text"].map(style.width_of).groupby(entries["study"]).max() + GAP / 2
    widths += max(0, style.WIDTH - 0.3 - left - widths.sum()) / len(widths)
    starts, right = left + widths.cumsum() - widths, left + widths.sum()
    studies = [style.short(name, 24) for name in widths.index]
    slanted = bool((np.array([*map(style.width_of, studies)]) > widths).any())
    ax = style.axes(ax, LINE * heights.sum() + 0.7 + 0.6 * slanted, right + 0.3)

    ax.barh(y[::2] - 0.5, right, heights[::2], align="edge", color="#f2f4f7", zorder=0)
    elbows = [
        [(x[up] + INDENT / 3, y[up] + 0.45), (x[up] + INDENT / 3, y[n]), (x[n] - 0.02, y[n])]
        for n, up in types.parents.items()
        if up
    ]
    ax.add_collection(LineCollection(elbows, **BRANCHES))
    written: dict[str, Any] = {"va": "center", "size": style.TEXT, "in_layout": False}
    for name, text in names.items():
        ax.text(x[name], y[name], text, **written)
    plain = (entries["text"] == SAME) & ~entries["how"].isin(INKS)
    own = entries[plain]  # as one artist, since many batches give thousands
    ax.scatter(
        starts[own["study"]] + 0.04, y[own["type"]] + own["line"].to_numpy(), 22, "black", lw=0
    )
    for own in entries[~plain].itertuples():
        ink = INKS.get(own.how, "black")
        ax.text(starts[own.study], y[own.type] + own.line, own.text, color=ink, **written)
    ax.set(xlim=(-0.03, right), ylim=(heights.sum() - 0.5, -0.5), frame_on=False, yticks=[])
    ax.xaxis.tick_top()
    ax.set_xticks(starts, studies, ha="left", rotation=45 * slanted, rotation_mode="anchor")
    ax.tick_params(length=0, labelsize=style.TEXT + 0.5)
    ax.vlines(starts - GAP / 4, -0.5, heights.sum(), "#dde2e9", linewidth=0.5, zorder=1)
    key = {f"{SAME} the type's own name; %: of the label's cells": "none"}
    key |= {how: ink for how, ink in INKS.items() if how in set(entries["how"])}
    patches = [Patch(color=colour, label=text) for text, colour in key.items()]
    ax.legend(handles=patches, loc="upper right", bbox_to_anchor=(1, 0), ncols=3, handlelength=0.8)
    ax.set_title("Which label stands for which type")
    return ax


def _dots_width(genes: int, names: Sequence[str]) -> float:
    widest = max(style.width_of(style.short(name, style.WHOLE_NAME)) for name in names)
    return 0.125 * genes + widest + 1.3


@style.styled
def dots(found: Markers, names: Sequence[str], genes: int, ax: Axes | None = None) -> Axes:
    """The first `genes` markers of each of these types, in all of them."""
    leading = found.table[found.table["marker_of"].isin(names) & (found.table["rank"] <= genes)]
    shown = leading["gene"].unique()
    unique = ~found.means.columns.duplicated()
    means, shares = (each.loc[:, unique][shown] for each in (found.means, found.shares))
    means, shares = (means / means.max()).loc[names], shares.loc[names].to_numpy()
    rows = [style.short(name, style.WHOLE_NAME) for name in names]
    ax = style.axes(ax, 1.15 * LINE * len(names) + 1.4, _dots_width(len(shown), rows))
    y, x = np.indices(means.shape)
    look: dict[str, Any] = {"cmap": "Reds", "vmin": 0, "vmax": 1, "lw": 0.3, "ec": "#777777"}
    known = ~np.isnan(shares)
    drawn = ax.scatter(x[known], y[known], 55 * shares[known], means.to_numpy()[known], **look)
    key = [ax.scatter([], [], 55 * s, "#777777", lw=0, label=f"{s:.0%}") for s in (0.2, 0.5, 1)]
    if not known.all():
        key.append(
            ax.scatter(x[~known], y[~known], 8, "#8a94a3", marker="x", lw=0.5, label="no data")
        )
    ax.set_xticks(range(len(shown)), map(style.short, shown), rotation=90, size=style.TEXT)
    ax.set_yticks(range(len(names)), rows, size=style.TEXT)
    ax.set(xlim=(-0.7, len(shown) - 0.3), ylim=(len(names) - 0.4, -0.6), axisbelow=True)
    ax.grid(axis="y", color="#eeeeee", linewidth=0.5)
    ax.legend(handles=key, title="Expressing", loc="upper left", bbox_to_anchor=(1, 1))
    bar = ax.inset_axes((1.04, 0, 0.015, 0.3))
    ax.figure.colorbar(drawn, bar, ticks=[0, 1], label="Relative\nmean")
    return ax


@style.styled
def markers(found: Markers, types: Types) -> Figure:
    """In panels of a few types each, in the order of the tree, so that every name can be read."""
    if not len(every := found.table["marker_of"].unique()):
        return style.notice("Marker genes take two types.")
    largest = types.counts.sum(axis=1)[every].nlargest(MOST_DOTTED)
    names = [name for name in every if name in largest]
    parts = np.array_split(names, -(-len(names) // TYPES_IN_PANEL))
    figure, axes = style.panels(len(parts), 1, 1.15 * LINE * len(parts[0]) + 1.1)
    figure.set_figwidth(max(style.WIDTH, _dots_width(3 * len(parts[0]), names)))
    for part, panel in zip(parts, axes, strict=True):
        dots(found, list(part), 3, panel)
    some = f"the {len(names)} largest types. The table has all {len(every):,}"
    figure.suptitle(f"Marker genes of {some if len(names) < len(every) else 'each type'}")
    return figure


@style.styled
def composition(table: pd.DataFrame, palette: Mapping[str, str]) -> Figure:
    cells = table.set_index(["study", "batch", "cell_type"])["cells"].unstack(fill_value=0)
    sizes = cells.sum(axis=1)
    shown = sizes.nlargest(MOST_BATCHES).sort_index()
    shares = cells.loc[shown.index, [name for name in palette if name in cells]].div(shown, axis=0)
    figure, (panel,) = style.panels(1, 1, LINE * len(shown) + 0.5)
    colours = [palette[name] for name in shares]
    for row, own in enumerate(shares.to_numpy()):
        panel.broken_barh(np.c_[own.cumsum() - own, own], (row - 0.42, 0.84), facecolors=colours)
    names = [
        f"{style.short(batch if study in batch else f'{study}: {batch}')} ({count:,})"
        for (study, batch), count in shown.items()
    ]
    panel.set_yticks(range(len(shown)), names, size=style.TEXT)
    panel.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Share of the batch's cells")
    some = f": the {len(shown)} largest of {len(sizes):,}" if len(shown) < len(sizes) else ""
    figure.suptitle(f"Make-up of each batch{some}")
    style.legend(figure, {name: palette[name] for name in shares})
    return figure
