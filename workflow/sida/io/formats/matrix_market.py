"""Matrix Market triplets, as 10x writes them and as GEO holds them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.errors import InputError
from sida.core.messages import listed
from sida.io.delimited import read_lines
from sida.io.formats.orientation import CELLS_BY_GENES

MATRIX = re.compile(r"(?P<prefix>.*?)[._-]?((count_?)?matrix|counts)?\.mtx(\.gz)?", re.IGNORECASE)
LISTS = {"genes": "features?|genes?", "barcodes": "barcodes?|cells?"}
HEADER = re.compile(r"x|v1|0|id|name|index|((gene|feature|cell|barcode|symbol|ensembl)\D*)", re.I)


def matrices_in(folder: Path) -> list[Path]:
    """The matrices in a folder, or else in the folders under it."""
    for paths in folder.glob("*"), folder.glob("*/*"), folder.glob("*/*/*"):
        found = [path for path in paths if MATRIX.fullmatch(path.name) and path.name[0] != "."]
        if found:
            return sorted(found)
    return []


def read_matrix_market(
    path: Path, source: str, genes: Path | None, barcodes: Path | None, orientation: str
) -> AnnData:
    import scipy.io

    if path.is_dir():
        found = matrices_in(path)
        if len(found) != 1:
            names = listed(matrix.relative_to(path) for matrix in found)
            raise InputError(f"{source}: the folder's .mtx files are: {names}. Name one matrix.")
        path = found[0]
    gene_rows = _lines(genes or _beside(path, "genes", source))
    cell_rows = _lines(barcodes or _beside(path, "barcodes", source))
    shape = scipy.io.mminfo(path)[:2]
    layouts = {"genes_by_cells": shape, CELLS_BY_GENES: shape[::-1]}
    fitting = [
        name
        for name, (gene_count, cell_count) in layouts.items()
        if orientation in ("auto", name)
        and _fits(gene_rows, gene_count)
        and _fits(cell_rows, cell_count)
    ]
    if not fitting:
        raise InputError(
            f"{source}: the matrix is {shape[0]:,} × {shape[1]:,}, but the lists have "
            f"{len(gene_rows):,} genes and {len(cell_rows):,} barcodes. Check that the three "
            "files belong together, and the orientation if one is set."
        )
    gene_count, cell_count = layouts[fitting[0]]
    matrix = scipy.io.mmread(path)
    matrix = sparse.csr_matrix(
        matrix if fitting[0] == CELLS_BY_GENES else matrix.T, dtype=np.float32
    )
    cells = pd.Index([row[0] for row in cell_rows[len(cell_rows) - cell_count :]], dtype=object)
    return AnnData(matrix, pd.DataFrame(index=cells), _gene_table(gene_rows[-gene_count:]))


def _beside(matrix: Path, role: str, source: str) -> Path:
    """The list with the matrix's prefix, or else the only such list in the folder."""
    named = MATRIX.fullmatch(matrix.name)
    ending = rf"({LISTS[role]})(_?names)?\.(tsv|txt|csv)(\.gz)?"
    for prefix in re.escape(named["prefix"] if named else "") + "[._-]?", r"([^.].*)?":
        pattern = re.compile(prefix + ending, re.IGNORECASE)
        found = sorted(path for path in matrix.parent.iterdir() if pattern.fullmatch(path.name))
        if len({path.name.removesuffix(".gz") for path in found}) == 1:
            return found[0]
    raise InputError(
        f"{source}: there is no one {role}.tsv beside the matrix. Put it there, with the matrix's "
        f"prefix, or name it in a sample sheet's `{role}` column."
    )


def _lines(path: Path) -> list[list[str]]:
    lines = read_lines(path, "," if ".csv" in path.suffixes else "\t")
    return [[cell.strip() for cell in row] for _, row in lines]


def _fits(rows: list[list[str]], count: int) -> bool:
    has_header = len(rows) == count + 1 and any(map(HEADER.fullmatch, rows[0]))
    return len(rows) == count or has_header


def _gene_table(rows: list[list[str]]) -> pd.DataFrame:
    """One column is the names; two are ids and symbols; a third is the kind of feature."""
    table = pd.DataFrame(rows, dtype=object).iloc[:, :3].fillna("")
    names = pd.Index(table.pop(min(1, table.shape[1] - 1)).tolist(), dtype=object)
    return table.rename(columns={0: "gene_ids", 2: "feature_types"}).set_axis(names)
