"""The report's figures. Each function returns matplotlib axes, and draws on `ax` if given one."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from sida.core.cells import UNLABELLED
from sida.core.columns import column, combined, constant, loaded, strings
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.measured import measured_in
from sida.core.messages import choices
from sida.harmonise.values import counts_slot, linear_values
from sida.report.figures import types as figures
from sida.report.figures.changes import abundance, states, volcano
from sida.report.types import Types

__all__ = ["abundance", "labels", "markers", "states", "tree", "volcano"]


def _fitted(adata: AnnData) -> tuple[Types, str]:
    """The types of the run whose columns `adata` has, and its column of studies, if any."""
    obs, runs = loaded(adata.obs), adata.uns.get("sida", {}).values()
    record = next((run for run in runs if "inferred_label" in run.get("columns", ())), None)
    if record is None or "harmonised_label" not in obs:
        raise InputError("adata has no types to draw. Run sida.integrate on it first.")
    keys = np.atleast_1d(record["study_key"] or record["batch_key"])
    studies = combined([column(obs, str(key), "adata", "batch") for key in keys])
    key = record["label_key"]
    given = column(obs, key, "adata", "label") if key else constant(UNLABELLED, len(obs))
    return Types.of(studies, given, obs, record), record["study_key"]


def tree(adata: AnnData, *, ax: Axes | None = None) -> Axes:
    """Draw the [tree of types](labels.md#the-tree), with the number of cells on each branch.

    Parameters
    ----------
    adata
        Cells after `sida.integrate`, or a report's `integrated.h5ad`.

    Examples
    --------
    >>> sida.integrate(adata, "batch", "cell_type")
    >>> axes = sida.pl.tree(adata)
    """
    types, _ = _fitted(adata)
    return figures.tree(types, ax)


def labels(adata: AnnData, *, ax: Axes | None = None) -> Axes:
    """Show which label of which study stands for which type.

    Each type has a row, and each study a column. Where no study was named, each batch is one.

    Parameters
    ----------
    adata
        As for `tree`.

    Examples
    --------
    >>> axes = sida.pl.labels(adata)
    """
    types, _ = _fitted(adata)
    return figures.labels(types, ax)


def markers(
    adata: AnnData,
    branch: str | Sequence[str] | None = None,
    *,
    genes: int = 3,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot plot of each type's [marker genes](report.md#marker-genes).

    Parameters
    ----------
    adata
        As for `tree`.
    branch
        Show only this type, or these types, and those under them.
    genes
        How many markers to show of each type, up to 10.
    layer, values, gene_column
        As for `sida.integrate`.

    Examples
    --------
    >>> axes = sida.pl.markers(adata, genes=2)
    """
    types, study_key = _fitted(adata)
    wanted = [branch] if isinstance(branch, str) else list(branch or types.lineages)
    if unknown := [name for name in wanted if name not in types.lineages]:
        raise InputError(f"There is no type {unknown[0]!r}. {choices(unknown[0], types.lineages)}")
    if not 1 <= genes <= 10:
        raise InputError(f"genes is {genes}. Ask for 1 to 10 markers of each type.")
    layer = layer or counts_slot(adata, "adata", Findings())
    matrix = linear_values(adata, "adata", layer, values).values
    slot = AnnData(matrix, loaded(adata.obs), adata.raw.var) if layer == "raw" else adata
    measured = measured_in(slot, study_key)
    if gene_column:
        measured.table.index = strings(column(loaded(slot.var), gene_column, "adata", "gene"))
    found = types.markers(matrix, measured)
    names = [name for name in found.means.index if set(wanted) & set(types.lineages[name])]
    if not found.table["marker_of"].isin(names).any():
        raise InputError("No gene marks these types. That takes two types, of three cells each.")
    return figures.dots(found, names, genes, ax)
