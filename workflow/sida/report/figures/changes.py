"""Figures of what a condition changed."""

import numpy as np
import pandas as pd
import seaborn as sns
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sida.changes.result import Changes
from sida.core.comparisons import FDR
from sida.core.errors import InputError
from sida.core.messages import choices
from sida.report.figures import style
from sida.report.figures.scatter import draw_cells

UP, DOWN = "#d55e00", "#0072b2"
GENE_COLOURS = {"not found": style.GREY, "raised": UP, "lowered": DOWN, "ambient?": "#009e73"}
MOST_ROWS, MOST_VOLCANOES, MOST_LAYOUTS, MOST_NAMES = 40, 12, 4, 12
LARGEST_CHANGE = 5
"""In log2: where the colours of states end."""


def _names(table: pd.DataFrame) -> pd.Series:
    names = table["cell_type"].map(style.short)
    several = table["condition"].nunique() > 1
    return names + ", " + table["condition"].map(style.short) if several else names


def _against(row: pd.Series) -> str:
    baseline = f" against {style.short(row['baseline'])}" if row["baseline"] else ""
    return style.short(row["condition"], 60) + baseline


def _chosen(table: pd.DataFrame, column: str, wanted: object) -> pd.DataFrame:
    """The rows of the `wanted` value, or else of the first."""
    wanted = table[column].iloc[0] if wanted is None else str(wanted)
    if (rows := table[table[column] == wanted]).empty:
        raise InputError(f"{wanted!r} was not tested. {choices(str(wanted), table[column])}")
    return rows


def _label(ax: Axes, points: np.ndarray, names: pd.Series) -> None:
    """Name the first of the points, but none whose name would cover an earlier one."""
    inches = np.array(ax.bbox.size) / ax.figure.dpi
    ax.autoscale_view()
    taken: list[tuple[np.ndarray, float]] = []
    for point, name in zip(points, map(style.short, names), strict=True):
        at, half = ax.transLimits.transform(point) * inches, style.width_of(name) / 2 + 0.02
        at[0] = np.clip(at[0], half, inches[0] - half)
        if all((abs(at - other) > (half + own, 0.11)).any() for other, own in taken):
            text = ax.annotate(name, at / inches, (0, 3.5), "axes fraction", "offset points")
            text.set(size=style.TEXT, ha="center", bbox={"fc": "#ffffffcc", "lw": 0, "pad": 0.3})
            ax.plot(*point, "ko", mfc="none", ms=2.5, mew=0.5, scalex=False, scaley=False)
            taken.append((at, half))
        if len(taken) >= min(MOST_NAMES, 3 * inches[0]):
            break


@style.styled
def responses(table: pd.DataFrame) -> Figure:
    """How far each type moved, and in how many genes."""
    rows = table.dropna(subset="strength").head(MOST_ROWS)
    if rows.empty:
        return style.notice("No type could be compared. The table of responses says why.")
    figure, (strength, genes) = style.panels(2, 2, 0.17 * len(rows) + 0.6, share_y=True)
    places = np.arange(len(rows))
    strength.barh(places, rows["strength"], color="#566173")
    strength.set_yticks(places, _names(rows))
    strength.set(xlabel="Distance in log expression, less noise", ylim=(len(rows) - 0.4, -0.6))
    for column, sign, colour in (("genes_down", -1, DOWN), ("genes_up", 1, UP)):
        counts = rows[column].astype(float).fillna(0)
        bars = genes.barh(places, sign * counts, color=colour)
        genes.bar_label(bars, [f"{n:,.0f}" if n else "" for n in counts], size=6, padding=1)
    genes.set(xlabel=f"Genes lowered and raised, at an FDR of {FDR}", xticks=[0], xmargin=0.15)
    figure.suptitle(
        f"Response of each type: {_against(rows.iloc[0])}"
        if rows["condition"].nunique() == 1
        else f"Response of each type, against {style.short(rows['baseline'].iloc[0])}"
    )
    return figure


@style.styled
def volcano(
    result: Changes,
    cell_type: str | None = None,
    condition: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """One type's genes: red if raised, blue if lowered, and green if they may be ambient RNA.

    Parameters
    ----------
    result
        From `sida.compare`.
    cell_type, condition
        By default the strongest response.
    ax
        By default those of a new figure.
    """
    if (tested := result.responses.dropna(subset="genes_tested")).empty:
        raise InputError("No gene could be tested. The table of responses says why.")
    tested = tested if condition is None else _chosen(tested, "condition", condition)
    row = _chosen(tested, "cell_type", cell_type).iloc[0]
    keys, genes = ["cell_type", "condition"], result.genes.dropna(subset="p_value")
    genes = genes[(genes[keys] == row[keys]).all(axis=1)]
    x, y = genes["log2_fold_change"], -np.log10(genes["p_value"].clip(lower=1e-300))
    found, ax = genes["adjusted_p_value"] < FDR, style.axes(ax, 3.4, 5)
    kinds = np.select([genes["ambient"], ~found, x > 0], [3, 0, 1], 2)
    for kind, (label, colour) in enumerate(GENE_COLOURS.items()):
        if (own := kinds == kind).any():
            ax.scatter(x[own], y[own], 4, colour, label=label, linewidths=0, rasterized=True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=2)
    ax.set(xlim=np.array([-1.1, 1.1]) * max(x.abs().max(), 1), ylim=(0, 1.1 * y.max() + 0.5))
    ax.set(xlabel="log₂ fold change", ylabel="−log₁₀ p")
    ax.set_title(f"{style.short(row['cell_type'])}: {_against(row)}")
    leading = (x.abs() * y)[found & ~genes["ambient"]].nlargest(3 * MOST_NAMES).index
    _label(ax, np.c_[x[leading], y[leading]], genes["gene"][leading])
    return ax


@style.styled
def volcanoes(result: Changes) -> Figure:
    """One panel for each of the strongest responses."""
    tested = result.responses.dropna(subset="genes_tested").head(MOST_VOLCANOES)
    if tested.empty:
        return style.notice("No gene could be tested. The table of responses says why.")
    figure, axes = style.panels(len(tested), 3, 1.9, extra=0.5)
    for ax, row, name in zip(axes, tested.itertuples(), _names(tested), strict=True):
        volcano(result, row.cell_type, row.condition, ax=ax).set(title=name, xlabel="", ylabel="")
        ax.legend().remove()
    figure.supxlabel("log₂ fold change", size=7)
    figure.supylabel("−log₁₀ p", size=7)
    figure.suptitle("Differential expression within types")
    return figure


def _height(shares: pd.DataFrame) -> float:
    rows = min(shares["cell_type"].nunique(), MOST_ROWS)
    return min(0.11 * rows * min(shares["condition"].nunique(), 4), 8) + 0.9


@style.styled
def abundance(result: Changes, *, ax: Axes | None = None) -> Axes:
    """The commonest types' shares, with a dot for each sample that was compared.

    Parameters
    ----------
    result
        From `sida.compare`. A star marks each type whose share changed.
    ax
        By default those of a new figure.
    """
    if (shares := result.abundance_by_sample.query("compared == True")).empty:
        raise InputError("No samples can be compared. The table of abundance says why.")
    order = shares.groupby("cell_type")["share"].mean().nlargest(MOST_ROWS).index
    levels = result.pseudobulk.obs["condition"].cat.categories.intersection(
        shares["condition"], sort=False
    )
    ax, ordered = style.axes(ax, _height(shares)), result.pseudobulk.obs["condition"].cat.ordered
    colours = sns.color_palette("flare", len(levels)) if ordered else style.palette(levels)
    dots = {"dodge": True, "jitter": False, "size": 3, "alpha": 0.8, "clip_on": False}
    by_condition = {"hue": "condition", "hue_order": levels, "palette": colours}
    sns.stripplot(shares, x="share", y="cell_type", order=order, ax=ax, **by_condition, **dots)
    changed = set(result.abundance.query("adjusted_p_value < @FDR")["cell_type"])
    ax.set_yticks(range(len(order)), [style.short(n) + " *" * (n in changed) for n in order])
    ax.set_yticks(np.arange(1, len(order)) - 0.5, minor=True)
    ax.grid(axis="y", which="minor", color=style.GREY, linewidth=0.4)
    ax.tick_params(axis="y", which="both", length=0)
    ax.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    ax.set_xticks([0, 0.01, 0.03, 0.1, 0.3, 1], ["0", "1%", "3%", "10%", "30%", "100%"])
    starred = f" (* changed, at an FDR of {FDR})" * bool(changed)
    ax.set(xlabel=f"Share of the sample's cells{starred}", ylabel="", xlim=(0, 1))
    ax.set_title("Abundance of each type, with a dot for each sample")
    keys, step = ax.get_legend_handles_labels()[0], 1 + ordered * len(levels) // MOST_NAMES
    names = [style.short(name) for name in levels]
    ax.legend(keys[::step], names[::step], loc="upper left", bbox_to_anchor=(1, 1), markerscale=1.5)
    return ax


def _states(result: Changes, points: np.ndarray, condition: str | None, ax: Axes) -> None:
    cells = _chosen(result.cells, "condition", condition)
    changes, marked = cells["log2_fold_change"].to_numpy(), cells["significant"].to_numpy()
    draw_cells(ax, points[~marked], np.full((~marked).sum(), style.GREY), len(points))
    dots = draw_cells(ax, points[marked], changes[marked], len(points))
    dots.set(cmap="coolwarm", clim=(-LARGEST_CHANGE, LARGEST_CHANGE))
    key = ax.inset_axes((1.02, 0.3, 0.03, 0.4))
    ax.figure.colorbar(dots, key, label="log₂ fold change in abundance", extend="both")
    found = result.states[result.states["condition"] == cells["condition"].iloc[0]]
    found = found.assign(up=found["log2_fold_change"] > 0).sort_values(["up", "cells"])[::-1]
    own = (points[cells["state"].to_numpy() == name] for name in found["state"])
    middles = [part[np.abs(part - np.median(part, axis=0)).sum(axis=1).argmin()] for part in own]
    _label(ax, np.array(middles), found["state"])
    row = _chosen(result.responses, "condition", cells["condition"].iloc[0]).iloc[0]
    ax.set_title(f"{'States' if len(found) else 'No state'}: {_against(row)}")


@style.styled
def states(
    result: Changes,
    adata: AnnData,
    condition: str | None = None,
    *,
    basis: str = "umap",
    ax: Axes | None = None,
) -> Axes:
    """The cells of states on a layout: red if commoner in the condition, and blue if rarer.

    Parameters
    ----------
    result, adata
        From `sida.compare`, and the cells that it was given.
    condition
        By default the first.
    basis
        The layout is `obsm["X_<basis>"]`.
    ax
        By default those of a new figure.
    """
    if result.cells.empty:
        raise InputError("No states were sought, as there was no embedding. Integrate first.")
    if (key := f"X_{basis}") not in adata.obsm:
        raise InputError(f"adata has no layout {key!r}. Integrate with umap=True.")
    if not _chosen(result.cells, "condition", condition).index.equals(adata.obs_names):
        raise InputError("adata has other cells than those that were compared. Give the same.")
    _states(result, np.asarray(adata.obsm[key])[:, :2], condition, ax := style.axes(ax, 4.4, 5.2))
    return ax


@style.styled
def every(result: Changes, layout: np.ndarray | None) -> dict[str, Figure]:
    """The report's figures, by name."""
    figures = {
        "responses": responses(result.responses),
        "differential_expression": volcanoes(result),
        "abundance": style.notice("No samples can be compared."),
        "states": style.notice("States are drawn where there is an embedding, and its layout."),
    }
    if result.abundance_by_sample["compared"].any():
        figures["abundance"], (ax,) = style.panels(1, 1, _height(result.abundance_by_sample), 0)
        abundance(result, ax=ax)
    if layout is not None and len(levels := result.cells["condition"].unique()[:MOST_LAYOUTS]):
        figures["states"], axes = style.panels(len(levels), 2, 3 if len(levels) > 1 else 4.6, 0)
        for ax, level in zip(axes, levels, strict=True):
            _states(result, np.asarray(layout)[:, :2], level, ax)
    return figures
