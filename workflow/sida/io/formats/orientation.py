"""Whether a table's rows are cells or genes."""

import re
from collections.abc import Collection

import pandas as pd
from anndata import AnnData

from sida.core.errors import InputError
from sida.core.messages import listed, option
from sida.io.formats.names import BARCODE, COMMON_GENE, ENSEMBL

CELLS_BY_GENES, GENES_BY_CELLS = "cells_by_genes", "genes_by_cells"


def orient(
    table: AnnData,
    orientation: str,
    source: str,
    cell_ids: Collection[str] = (),
    cell_columns: Collection[str] = (),
    usual: str | None = None,
) -> AnnData:
    """`table` with cells as its rows. Under `auto`, the first clue to tell them apart wins."""
    if orientation == "auto":
        rows, columns = table.obs_names, table.var_names
        corner = str(rows.name or "").casefold()
        named = {name.casefold() for name in cell_columns}
        clues_for_cells = (
            rows.isin(cell_ids).mean() - columns.isin(cell_ids).mean(),
            sum(str(name).casefold() in named for name in table.obs),
            _mostly(BARCODE, rows) - _mostly(BARCODE, columns),
            _are_genes(columns) - _are_genes(rows),
            corner.startswith(("cell", "barcode")) - corner.startswith(("gene", "symbol")),
        )
        clue = next(filter(None, clues_for_cells), 0)
        orientation = (CELLS_BY_GENES if clue > 0 else GENES_BY_CELLS) if clue else usual or ""
    if not orientation:
        raise InputError(
            f"{source}: cannot tell whether the rows ({listed(table.obs_names, 3)}) or the columns "
            f"({listed(table.var_names, 3)}) are the cells. Set {option('orientation')} to "
            f"{GENES_BY_CELLS} or {CELLS_BY_GENES}."
        )
    if orientation == CELLS_BY_GENES:
        return table
    return AnnData(table.X.T.tocsr(), table.var, table.obs)


def _mostly(pattern: re.Pattern[str], names: pd.Index) -> bool:
    return sum(bool(pattern.search(name)) for name in names) > len(names) / 2


def _are_genes(names: pd.Index) -> bool:
    return _mostly(ENSEMBL, names) or sum(bool(COMMON_GENE.fullmatch(name)) for name in names) >= 3
