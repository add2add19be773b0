"""Large text tables, row by row: CSV, TSV, gzipped or not, and xlsx."""

import csv
import gzip
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from sida.core.errors import InputError
from sida.io.spreadsheet import worksheets

SEPARATORS = "\t;,| "
HEAD = 30
"""Lines that the separator and the header are looked for in."""
ROW_NAMES = "row_names"


@dataclass
class Delimited:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    """Each line's number, and as many cells as the header has."""
    separator: str


def open_text(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    return path.open(encoding="utf-8-sig", newline="")


@contextmanager
def open_table(path: Path, source: str) -> Iterator[Delimited]:
    if path.suffix.lower() == ".xlsx":
        yield _below_header(next(worksheets(path)), "\t", source)
        return
    with open_text(path) as file:
        head = list(islice(file, HEAD))
        separator = max(SEPARATORS, key=lambda separator: _regularity(head, separator))
        rows = csv.reader(chain(head, file), delimiter=separator, skipinitialspace=True)
        yield _below_header(rows, separator, source)


def read_frame(path: Path, source: str) -> pd.DataFrame:
    """A whole table as text: `01` keeps its zero, and `NA` is a name."""
    with open_table(path, source) as table:
        rows = [[cell.strip() for cell in cells] for _, cells in table.rows]
    return pd.DataFrame(rows, columns=table.header, dtype=object)


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the lines this separator cuts into one same number of cells."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    # Spaces occur inside names, so they count only if nothing else cuts the lines.
    if separator == " " and any(other in lines[-1] for other in SEPARATORS[:-1] if lines):
        return 0
    try:
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    except csv.Error:  # Under the wrong separator, a wide line is one cell that is too long.
        return 0


def _below_header(rows: Iterator[list[str]], separator: str, source: str) -> Delimited:
    lines = ((number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row)))
    head = list(islice(lines, HEAD))
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for _, row in head]
    widest = max(map(len, filled), default=0)
    # A title is much narrower than the table. A header may lack a name for the ids only.
    headers = (
        at
        for at, (number, row) in enumerate(head[:-1])
        if len(filled[at]) >= max(widest / 2, 2)
        or (widest <= 2 and row[-1].strip() and head[at + 1][0] == number + 1)
    )
    start = next(headers, None)
    if start is None:
        raise InputError(f"{source}: there is no header with rows under it. Is the file complete?")
    header = [cell.strip() for cell in head[start][1]]
    if len(head[start + 1][1]) == len(header) + 1 and head[start + 1][1][-1].strip():
        header.insert(0, ROW_NAMES)  # As R writes it.
    while not header[-1]:
        header.pop()
    header[0] = header[0] or ROW_NAMES
    return Delimited(
        header, _fitted(chain(head[start + 1 :], lines), len(header), source), separator
    )


def _fitted(
    lines: Iterator[tuple[int, list[str]]], width: int, source: str
) -> Iterator[tuple[int, list[str]]]:
    for number, row in lines:
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{source}, line {number}: {len(row):,} cells under a header of {width:,}. Name "
                "every column, and put quotes around text that holds the separator."
            )
        yield number, row if len(row) == width else (row + [""] * width)[:width]
