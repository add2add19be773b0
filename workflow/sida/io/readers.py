"""Any supported file as an AnnData with cells as its rows."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

from sida.core.errors import InputError, refusing, warn
from sida.core.findings import Findings
from sida.core.messages import counted, listed, option
from sida.io import annotate
from sida.io.delimited import read_table
from sida.io.formats import LeaveOut, anndata_stores, hdf5, r_objects
from sida.io.formats.arrays import read_arrays
from sida.io.formats.matrix_market import read_matrix_market
from sida.io.formats.orientation import orient
from sida.io.formats.recognise import recognise
from sida.io.formats.text_matrix import read_text_matrix
from sida.io.locate import located
from sida.io.sheet import LISTS, Dataset, Location


def read_cells(
    path: str | Path,
    *,
    cell_columns: Collection[str | None] = (),
    findings: Findings | None = None,
    **options: Any,
) -> ad.AnnData:
    """Read one file, with `options` named as the sample sheet's columns. No value is converted.

    `slot` picks the matrix of an R or npz file; other formats keep all theirs. `cell_columns` names
    the batch and label columns, so that a text matrix does not take batches 1 and 2 for counts.
    Without `findings`, what is found is raised as warnings. Large matrices may stay on disk.
    """
    options |= {key: Location.parse(str(options[key])) for key in LISTS if options.get(key)}
    dataset = Dataset(str(path), Location.parse(str(path)), **options)
    found = findings or Findings()
    adata = read_dataset(dataset, Path(), None, found, cell_columns)
    if findings is None:
        warn(found.warnings)
    return adata


def read_dataset(
    dataset: Dataset,
    data_dir: str | Path,
    cache: str | Path | None,
    findings: Findings,
    cell_columns: Collection[str | None] = (),
    held: int = 0,
) -> ad.AnnData:
    """One row of the sheet: its matrix with all its slots, its cells' columns, its cells chosen.

    `held` is the number of values of other data sets that are in memory already.
    """
    source = dataset.source
    table, ids = None, []
    if place := dataset.cell_table:
        with refusing(place), located(place, data_dir, cache) as path:
            table = read_cell_table(path, str(place))
            ids = annotate.id_candidates(table, dataset.cell_id_column, str(place))
    with refusing(source):
        with ExitStack() as stack:
            paths = [
                stack.enter_context(located(place, data_dir, cache)) if place else None
                for place in (dataset.path, dataset.genes, dataset.barcodes)
            ]
            cell_ids = max(ids, key=pd.Index.nunique, default=())
            columns, left = [*filter(None, cell_columns), *dataset.cell_columns], dict[str, str]()
            adata = _read_matrix(stack, paths, dataset, cell_ids, columns, left.__setitem__, held)
        for item, reason in left.items():
            findings.ledger.add(dataset.name, "slot", "dropped", item, reason=reason)
        if left:
            findings.notes.append(f"{source}: not read as expression: {listed(left)}.")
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


def _read_matrix(
    stack: ExitStack,
    paths: list[Path | None],
    dataset: Dataset,
    cell_ids: Collection[str],
    cell_columns: Collection[str],
    leave_out: LeaveOut,
    held: int,
) -> ad.AnnData:
    source, slot, orientation = dataset.source, dataset.slot, dataset.orientation
    given, genes, barcodes = paths
    assert given is not None
    found, path = recognise(given, source, stack)
    if dataset.format not in (None, found):
        raise InputError(
            f"{source}: its format is {found}, not {dataset.format}. Leave out {option('format')}."
        )
    lasting = not (dataset.keep or dataset.path.member) and path == given  # and not unpacked
    room = anndata_stores.ROOM - held if lasting else np.inf
    match found:
        case "h5ad":
            return anndata_stores.read_h5ad(path, room)
        case "zarr":
            return anndata_stores.read_zarr(path, room)
        case "10x_h5":
            return hdf5.read_10x(path)
        case "loom":
            return hdf5.read_loom(path)
        case "h5mu":
            return hdf5.read_h5mu(path, source, slot, leave_out)
        case "mtx":
            return read_matrix_market(path, source, genes, barcodes, orientation)
        case "table":
            gene_columns = filter(None, (dataset.gene_column, dataset.gene_id_column))
            table = read_text_matrix(path, source, [*cell_columns, *gene_columns], leave_out)
            adata = orient(table, orientation, source, cell_ids, cell_columns)
            content = adata.obs_names.str.casefold() == "gc"  # a gene's name, but no cell's
            if adata is table or not content.any():
                return adata
            leave_out(adata.obs_names[content][0], "this column describes the rows")
            return adata[~content].copy()
        case "npz":
            adata = read_arrays(path, source, slot)
        case _:
            adata = r_objects.read_r(path, source, slot, orientation, cell_ids, leave_out)
    if slot not in (None, "X"):
        adata.layers[slot] = adata.X  # The reader chose by `slot`; later steps ask for it by name.
    return adata


def read_cell_table(given: Path, source: str) -> pd.DataFrame:
    with ExitStack() as stack:
        found, path = recognise(given, source, stack)
        if found == "h5ad":
            return anndata_stores.read_obs(path)
        if found == "r":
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
            f"({listed(barcodes, 3)}). Add rows, or remove those cells."
        )
