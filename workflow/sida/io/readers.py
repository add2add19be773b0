"""Any supported file as an AnnData with cells as its rows."""

import warnings
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

from sida.core.errors import InputError, InputWarning, refusing
from sida.core.findings import Findings
from sida.core.messages import counted, listed
from sida.io import annotate
from sida.io.delimited import read_table
from sida.io.formats import anndata_stores, r_objects
from sida.io.formats.arrays import read_arrays
from sida.io.formats.matrix_market import read_matrix_market
from sida.io.formats.orientation import GENES_BY_CELLS, orient
from sida.io.formats.text_matrix import read_text_matrix
from sida.io.locate import located
from sida.io.sheet import Dataset, Location

FORMATS = {
    ".h5ad": "h5ad",
    ".zarr": "zarr",
    ".h5": "10x_h5",
    ".mtx": "mtx",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".xlsx"), "table"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "r"),
    ".npz": "npz",
}
ZARR_MARKS = ("zarr.json", ".zgroup")
UNREADABLE = "Check that it is complete and in the format that its name says, or set `format`."


def read_cells(
    path: str | Path,
    *,
    format: str | None = None,
    slot: str | None = None,
    orientation: str = "auto",
    cell_table: str | Path | None = None,
    genes: str | Path | None = None,
    barcodes: str | Path | None = None,
    cell_columns: Collection[str | None] = (),
    findings: Findings | None = None,
) -> ad.AnnData:
    """Read one file, with the sample sheet's options of the same names. No value is converted.

    `slot` picks the matrix of an R or npz file; other formats keep all theirs. `cell_columns` names
    the batch and label columns, so that a text matrix does not take batches 1 and 2 for counts.
    Without `findings`, what is found is raised as warnings.
    """
    dataset = Dataset(
        str(path),
        Location.parse(str(path)),
        *(Location.parse(str(place)) if place else None for place in (cell_table, genes, barcodes)),
        format=format,
        slot=slot,
        orientation=orientation,
    )
    found = findings or Findings()
    adata = read_dataset(dataset, Path(), None, found, cell_columns)
    if findings is None:
        for warning in found.warnings:
            warnings.warn(warning, InputWarning, stacklevel=2)
    return adata


def read_dataset(
    dataset: Dataset,
    data_dir: Path,
    cache: Path | None,
    findings: Findings,
    cell_columns: Collection[str | None] = (),
) -> ad.AnnData:
    """One row of the sheet: its matrix with all its slots, its cells' columns, its cells chosen."""
    source = dataset.source
    named = (
        *cell_columns,
        *dataset.batch_columns(),
        dataset.label_column,
        dataset.condition_column,
    )
    table, ids = None, []
    if place := dataset.cell_table:
        with refusing(place, UNREADABLE), located(place, data_dir, cache) as path:
            table = _read_cell_table(path, str(place))
            ids = annotate.id_candidates(table, dataset.cell_id_column, str(place))
    with refusing(source, UNREADABLE):
        with ExitStack() as stack:
            matrix, genes, barcodes = (
                stack.enter_context(located(place, data_dir, cache)) if place else None
                for place in (dataset.path, dataset.genes, dataset.barcodes)
            )
            assert matrix is not None
            cell_ids = max(ids, key=pd.Index.nunique, default=())
            adata = _read_matrix(
                matrix, genes, barcodes, dataset, cell_ids, list(filter(None, named))
            )
        if not adata.n_obs:
            raise InputError(f"{source}: there are no cells in it.")
        unlisted = np.zeros(adata.n_obs, dtype=bool)
        if table is not None:
            adata.obs, unlisted = annotate.join_cell_table(
                adata.obs, table, ids, str(dataset.cell_table)
            )
        if dataset.name_pattern:
            adata.obs = annotate.columns_from_names(adata.obs, dataset.name_pattern, source)
        if dataset.keep:
            kept = annotate.rows_to_keep(adata.obs, dataset.keep, dataset.name, source, findings)
            adata, unlisted = adata[kept].copy(), unlisted[kept]
    _report_unlisted(adata.obs_names[unlisted], dataset, findings)
    return adata


def _format_of(path: Path) -> str | None:
    if path.is_dir():
        return "zarr" if any((path / mark).exists() for mark in ZARR_MARKS) else "mtx"
    return FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def _read_matrix(
    path: Path,
    genes: Path | None,
    barcodes: Path | None,
    dataset: Dataset,
    cell_ids: Collection[str],
    cell_columns: Collection[str],
) -> ad.AnnData:
    source, slot, orientation = dataset.source, dataset.slot, dataset.orientation
    match dataset.format or _format_of(path):
        case "h5ad":
            return anndata_stores.read_h5ad(path)
        case "zarr":
            return anndata_stores.read_zarr(path)
        case "10x_h5":
            import scanpy

            return scanpy.read_10x_h5(path, gex_only=False)
        case "mtx":
            return read_matrix_market(path, source, genes, barcodes, orientation)
        case "table":
            gene_columns = filter(None, (dataset.gene_column, dataset.gene_id_column))
            table = read_text_matrix(path, source, [*cell_columns, *gene_columns])
            return orient(table, orientation, source, cell_ids, cell_columns)
        case "npz":
            adata = read_arrays(path, source, slot)
        case "r":
            held = r_objects.pick_matrix(r_objects.read_objects(path), slot, source)
            if r_objects.is_seurat(held):
                adata = r_objects.from_seurat(held, slot, source)
            else:
                table = r_objects.from_matrix(held, source)
                adata = orient(table, orientation, source, cell_ids, usual=GENES_BY_CELLS)
        case _:
            raise InputError(
                f"{source}: the name does not tell the format. Use one of {' '.join(FORMATS)}, set "
                "`format`, or name a member of an archive as archive.tar.gz::member."
            )
    if slot not in (None, "X"):
        adata.layers[slot] = adata.X  # The reader chose by `slot`; later steps ask for it by name.
    return adata


def _read_cell_table(path: Path, source: str) -> pd.DataFrame:
    match _format_of(path):
        case "h5ad":
            return anndata_stores.read_obs(path)
        case "r":
            return r_objects.read_r_frame(path, source)
    table = read_table(path, source)  # As text: `01` keeps its zero, and `NA` is a name.
    rows = [[cell.strip() for cell in cells] for _, cells in table.lines]
    return pd.DataFrame(rows, columns=table.header, dtype=object)


def _report_unlisted(barcodes: pd.Index, dataset: Dataset, findings: Findings) -> None:
    for barcode in barcodes:
        reason = "no row in the cell table; its columns are empty"
        findings.ledger.add(dataset.name, "cell", "filled", barcode, cells=1, reason=reason)
    if len(barcodes):
        findings.warnings.append(
            f"{dataset.cell_table}: there is no row for {counted(len(barcodes), 'cell')} "
            f"({listed(barcodes, 3)}). Add rows, or leave those cells out with `keep`."
        )
