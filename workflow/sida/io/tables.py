"""Result tables, written so that users' text stays text."""

import csv
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sida.core.files import write_text
from sida.io.spreadsheet import protect, unprotect


def write_tsv(frame: pd.DataFrame, path: str | Path) -> None:
    write_text(path, tsv_text(frame))


def tsv_text(frame: pd.DataFrame) -> str:
    """`frame` without its index. Text that looks like a formula gains an apostrophe."""
    safe = frame.rename(columns=_protected)
    for name in safe:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].astype(object).map(_protected)
    return safe.to_csv(sep="\t", index=False, lineterminator="\n")


def read_tsv(path: str | Path, numeric: Iterable[str] = ()) -> pd.DataFrame:
    """Read what `write_tsv` wrote. Every column is text, but for those named in `numeric`.

    An empty cell is "" in a text column and NaN in a numeric one. Names in `numeric` that the
    table lacks are passed over, so that one list can serve several tables.
    """
    with Path(path).open(encoding="utf-8", newline="") as file:
        header, *rows = ([unprotect(cell) for cell in row] for row in csv.reader(file, "excel-tab"))
    frame = pd.DataFrame(rows, columns=header, dtype=object)
    for name in set(numeric) & set(header):
        whole = frame[name].str.fullmatch(r"-?\d+").all()
        frame[name] = frame[name].mask(frame[name] == "", "nan").astype(int if whole else float)
    return frame


def _protected(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A bare carriage return is written without quotes, and would then end the row.
    return protect(value.replace("\r\n", "\n").replace("\r", "\n"))
