"""A matrix saved as a table, read one row at a time so that it is never dense."""

import re
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.columns import text_of
from sida.core.errors import InputError
from sida.core.messages import listed
from sida.io.delimited import HEAD, ROW_NAMES, Line, read_table
from sida.io.formats import LeaveOut
from sida.io.formats.names import ANNOTATION, BARCODE

MOSTLY = 0.8
NUMBER = re.compile(r"\s*([-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?|na|nan|-?inf|#.*|)\s*", re.IGNORECASE)
"""What a column of values may hold: numbers, and the ways in which they go missing."""
TOTAL = re.compile(r"(grand )?totals?|sum", re.IGNORECASE)


def read_text_matrix(
    path: Path, source: str, text_columns: Collection[str], leave_out: LeaveOut
) -> AnnData:
    """The table as it lies, its rows in `obs`. Columns of text, or named so, describe the rows."""
    named = {name.casefold() for name in text_columns}
    table = read_table(path, source)
    header, head = table.header, list(islice(table.lines, HEAD))
    text = [
        at
        for at, name in enumerate(header)
        if at == 0 or name.casefold() in named or _is_text([row[at] for _, row in head])
    ]
    barcodes = sum(bool(BARCODE.search(name)) for name in header) > MOSTLY * len(header)
    for at, name in enumerate(header):
        if (
            at not in text
            and not TOTAL.fullmatch(name)
            and (ANNOTATION.fullmatch(name) or (barcodes and not BARCODE.search(name)))
        ):
            text.append(at)
            leave_out(name, "this column describes the rows")
    text.sort()
    columns = np.delete(np.array(header, dtype=object), text).tolist()
    if not columns:
        raise InputError(f"{source}: no column holds numbers. Is this the matrix?")
    if _names_come_last(header, head, named):
        raise InputError(
            f"{source}: the names seem to be in the last column, {header[-1]!r}. Make it the first."
        )
    notes, indices, data = [], [], []
    for number, row in chain(head, table.lines):
        notes.append([row.pop(at).strip() for at in reversed(text)][::-1])
        if table.separator == ";":
            row = [cell.replace(",", ".") for cell in row]
        values = _numbers(row, columns, f"{source}, line {number}")
        indices.append(np.flatnonzero(values).astype(np.int32))
        data.append(values[indices[-1]])
    ends = np.cumsum([0, *map(len, data)])
    matrix = sparse.csr_matrix(
        (np.concatenate(data), np.concatenate(indices), ends), shape=(len(notes), len(columns))
    )
    obs = pd.DataFrame(notes, columns=[header[at] for at in text], dtype=object)
    obs = obs.iloc[:, 1:].set_axis(pd.Index(obs.iloc[:, 0], dtype=object))
    if 2 * obs.index.nunique() < len(obs) and len(columns) <= 2:
        return _from_long(obs, matrix, len(header), source)
    if totals := list(filter(TOTAL.fullmatch, [*obs.index, *columns])):
        raise InputError(f"{source}: {listed(totals)} is a sum, not a gene or cell. Delete it.")
    if obs.index.has_duplicates and all(map(NUMBER.fullmatch, obs.index)):
        raise InputError(f"{source}: its first column holds no names. Put the names there.")
    if _has_thousands_points(matrix.data):
        raise InputError(
            f"{source}: values such as {matrix.data[matrix.data % 1 > 0][0]:.3f} seem to be counts "
            "with a point between thousands. Save them without it; if they are fractions, save "
            "the matrix as .mtx or .h5ad."
        )
    return AnnData(matrix, obs, pd.DataFrame(index=pd.Index(columns, dtype=object)))


def _from_long(obs: pd.DataFrame, matrix: sparse.csr_matrix, width: int, source: str) -> AnnData:
    """A row for each gene and cell, as UMI-tools writes."""
    if width != 3:
        raise InputError(
            f"{source}: the names in the first column repeat, as in a long table. Keep only its "
            "columns of gene, cell and count, or save it wide."
        )
    numbers = matrix.toarray()
    second = obs.iloc[:, 0] if obs.shape[1] else pd.Series(numbers[:, 0]).map(text_of)
    (rows, first), (columns, second) = obs.index.factorize(), second.factorize()
    wide = sparse.csr_matrix((numbers[:, -1], (rows, columns)))
    if wide.nnz < len(rows):
        raise InputError(
            f"{source}: in this long table, a pair of gene and cell has two rows. Sum them."
        )
    return AnnData(
        wide, pd.DataFrame(index=first.rename(obs.index.name)), pd.DataFrame(index=second)
    )


def _is_text(cells: list[str]) -> bool:
    # One stray word among numbers is a fault to report, not a reason to set the column aside.
    if cells[0].isdecimal() and cells[-1].isdecimal():
        return False
    filled = [cell for cell in cells if cell.strip()]
    return sum(not NUMBER.fullmatch(cell) for cell in filled) > len(filled) / 2


def _names_come_last(header: list[str], head: list[Line], named: Collection[str]) -> bool:
    first, last = ([row[at] for _, row in head] for at in (0, -1))
    if header[0] == ROW_NAMES or header[-1].casefold() in named:
        return False
    return not _is_text(first) and _is_text(last) and len(set(last)) == len(last)


def _has_thousands_points(values: np.ndarray) -> bool:
    """Whether whole numbers stop at 999, beside others that run from 1.000 in thousandths."""
    if not len(values) or not values.max() < 1000 or values.min() < 1:
        return False
    broken = values[values % 1 > 0].astype(np.float64)
    whole = [np.allclose(broken * n, np.rint(broken * n), rtol=2e-7, atol=0) for n in (100, 1000)]
    return len(broken) < 0.75 * len(values) and whole == [False, True]


def _numbers(cells: list[str], columns: list[str], where: str) -> np.ndarray:
    try:
        return np.array(cells, dtype=np.float32)
    except ValueError:
        for cell, name in zip(cells, columns, strict=True):
            try:
                float(cell)
            except ValueError:
                raise InputError(
                    f"{where}: {listed([cell])} in column {name!r} is not a number. Write plain "
                    "numbers with a decimal point, and 0 for no expression."
                ) from None
        raise
