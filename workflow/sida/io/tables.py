"""Result tables, written so that users' text stays text."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sida.core.files import write_text
from sida.io.spreadsheet import escape_formula, unescape_formula


def write_tsv(frame: pd.DataFrame, path: str | Path) -> None:
    write_text(path, tsv_text(frame))


def tsv_text(frame: pd.DataFrame) -> str:
    """`frame` without its index. Text that looks like a formula gains an apostrophe."""
    safe = frame.rename(columns=_escaped)
    for name in safe:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].astype(object).map(_escaped)
    return safe.to_csv(sep="\t", index=False, lineterminator="\n")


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
