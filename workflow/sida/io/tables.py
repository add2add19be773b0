"""Result tables, written so that users' text stays text."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sida.core.files import atomic, write_text
from sida.io.spreadsheet import escape_formula, unescape_formula

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def write_tsv(frame: pd.DataFrame, path: str | Path) -> None:
    write_text(path, tsv_text(frame))


def _suffix(path: str | Path) -> str:
    return Path(str(path).lower().removesuffix(".gz")).suffix


def is_table(path: str | Path) -> bool:
    return _suffix(path) in SEPARATORS


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """With the separator and compression that the name asks for."""
    with atomic(path) as scratch:
        _safe(frame).to_csv(
            scratch, sep=SEPARATORS.get(_suffix(path), "\t"), index=False, lineterminator="\n"
        )


def tsv_text(frame: pd.DataFrame) -> str:
    return _safe(frame).to_csv(sep="\t", index=False, lineterminator="\n")


def _safe(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that looks like a formula gains an apostrophe."""
    safe = frame.rename(columns=_escaped)
    for at, (_, values) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(values):
            safe.isetitem(at, values.astype(object).map(_escaped).to_numpy())
    return safe


def read_tsv(path: str | Path, numeric: Iterable[str] = ()) -> pd.DataFrame:
    """Read what `write_tsv` wrote. Every column is text, but for those named in `numeric`.

    An empty cell is "" in a text column and NaN in a numeric one. Names in `numeric` that the
    table lacks are passed over, so that one list can serve several tables.
    """
    frame = pd.read_csv(path, sep="\t", dtype=object, na_filter=False, skip_blank_lines=False)
    frame = frame.rename(columns=unescape_formula).map(unescape_formula).astype(object)
    return frame.assign(**{name: _numbers(frame[name]) for name in numeric if name in frame})


def _numbers(text: pd.Series) -> pd.Series:
    """`pandas.to_numeric` would round the last digit."""
    return text.mask(text == "", "nan").astype(int if text.str.fullmatch(r"-?\d+").all() else float)


def _escaped(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A bare carriage return is written without quotes, and would then end the row.
    return escape_formula(value.replace("\r\n", "\n").replace("\r", "\n"))
