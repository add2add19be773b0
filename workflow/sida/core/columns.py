"""The cells' columns, settled as text categoricals in which "" stands for a missing value."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sida.core import limits
from sida.core.errors import InputError
from sida.core.messages import choices, counted, listed

SEURAT_IDENTS = ("idents", "active.ident")
MISSING = dict.fromkeys(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"], "")
"""What R, pandas and spreadsheets write for a missing condition or sample."""
CELLS_PER_BATCH = 2
"""A column with no more cells to each value than this names cells, not batches."""


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    # One missing value turns a whole column of integers into floats.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    # macOS stores accents apart from their letters, and web pages bring no-break spaces.
    return unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()


def categorical(names: Sequence[str], codes: np.ndarray) -> pd.Categorical:
    """`names[codes]`, with sorted categories that are all in use. Names may repeat."""
    used = sorted({names[code] for code in pd.unique(codes)})
    position = {name: number for number, name in enumerate(used)}
    new_codes = np.array([position.get(name, -1) for name in names], dtype=np.int32)[codes]
    # Plain objects, not pandas strings, are saved in the encoding that R's readers know.
    return pd.Categorical.from_codes(new_codes, pd.Index(used, dtype=object))


def as_text(values: pd.Series | pd.Index | np.ndarray) -> pd.Categorical:
    codes, uniques = pd.factorize(values)
    return categorical([*map(text_of, uniques), ""], codes)


def constant(name: str, length: int) -> pd.Categorical:
    return categorical([name], np.zeros(length, dtype=np.int8))


def recode(values: pd.Categorical, mapping: Mapping[str, str]) -> pd.Categorical:
    return categorical([mapping.get(name, name) for name in values.categories], values.codes)


def joined(parts: Iterable[pd.Categorical]) -> pd.Categorical:
    return union_categoricals(list(parts), sort_categories=True)


def combined(parts: Sequence[pd.Categorical]) -> pd.Categorical:
    """A value for each combination that occurs. If one part tells them all apart, that part."""
    codes = np.zeros(len(parts[0]), dtype=np.int64)
    for part in parts:
        codes = pd.factorize(codes * len(part.categories) + part.codes)[0]
    first = np.unique(codes, return_index=True)[1]
    finest = next((part for part in parts if len(set(part.codes[first])) == len(first)), None)
    rows = [*zip(*(part[first] for part in (parts if finest is None else [finest])), strict=True)]
    if len(set(names := [" + ".join(row) for row in rows])) < len(rows):
        names = [" + ".join(map(repr, row)) for row in rows]
    return categorical(names, codes)


def determines(first: pd.Categorical, second: pd.Categorical) -> bool:
    """Whether each value of `first` goes with one value of `second`."""
    last = np.zeros(len(first.categories), second.codes.dtype)
    last[first.codes] = second.codes
    return bool((last[first.codes] == second.codes).all())


def tally(values: pd.Categorical) -> dict[str, int]:
    return values.value_counts().to_dict()


def strings(values: pd.Categorical) -> np.ndarray:
    return np.array(values.categories.tolist(), dtype=str)[values.codes]


def loaded(table: Any) -> pd.DataFrame:
    """`obs` or `var`, which `read_lazy` leaves on disk."""
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


def column(frame: pd.DataFrame, name: str, source: str, role: str) -> pd.Categorical:
    return as_text(stored_column(frame, name, source, role))


def stored_column(frame: pd.DataFrame, name: str, source: str, role: str) -> pd.Series:
    """The column of that name, or the one column whose name differs only in letter case."""
    names = [str(found) for found in frame.columns]
    exact = [at for at, found in enumerate(names) if found == name]
    loose = [at for at, found in enumerate(names) if found.strip().casefold() == name.casefold()]
    if name.casefold() in SEURAT_IDENTS and not loose and "ident" in names:
        loose = [names.index("ident")]
    if len(exact or loose) != 1:
        advice = "leave the option out" if role.startswith("gene") else "add them, or a cell table"
        fix = choices(name, names) if names else f"It has no columns: {advice}."
        fault = "more than one" if loose else "no"
        raise InputError(f"{source}: there is {fault} {role} column {name!r}. {fix}")
    return frame.iloc[:, (exact or loose)[0]]


def batch_column(obs: pd.DataFrame, name: str, source: str, role: str = "batch") -> pd.Categorical:
    """Or one of samples or studies. A cell may lack a sample, as it may lack a condition."""
    batches = column(obs, name, source, role)
    batches = recode(batches, MISSING) if role == "sample" else batches
    count = len(batches.categories)
    if count > limits.BATCHES or (count > 10 and count * CELLS_PER_BATCH >= len(obs)):
        raise InputError(
            f"{source}: the {role} column {name!r} has {count:,} values for {len(obs):,} cells, so "
            f"it seems to name cells (the limit is {limits.BATCHES:,} batches). "
            f"Columns that could be batches: {listed(_plausible(obs), 10)}."
        )
    if "" in batches.categories and role != "sample":
        missing = obs.index[batches == ""]
        raise InputError(
            f"{source}: the {role} column {name!r} is empty for {counted(len(missing), 'cell')} "
            f"({listed(missing, 3)}). Give every cell a {role}, or remove those cells."
        )
    return batches


def label_column(obs: pd.DataFrame, name: str, source: str) -> pd.Categorical:
    labels = column(obs, name, source, "label")
    count = len(labels.categories)
    if count > limits.TYPES or (count > 50 and count >= 0.9 * len(obs)):
        raise InputError(
            f"{source}: the label column {name!r} has {count:,} values for {len(obs):,} cells, so "
            f"it cannot hold types (the limit is {limits.TYPES:,}). "
            f"Columns that could: {listed(_plausible(obs), 10)}."
        )
    return labels


def condition_column(obs: pd.DataFrame, name: str, source: str) -> pd.Categorical:
    """Numbers, such as ages, may be as many as there can be samples."""
    stored = stored_column(obs, name, source, "condition")
    conditions = recode(as_text(stored), MISSING)
    samples = min(limits.BATCHES, len(obs) // 10) * (stored.dtype.kind in "iuf")
    if (count := len(conditions.categories)) > max(limits.CONDITIONS, samples):
        raise InputError(
            f"{source}: the condition column {name!r} has {count:,} values, and the limit is "
            f"{limits.CONDITIONS}. Name a column of groups, such as treated and control."
        )
    return conditions


def _plausible(obs: pd.DataFrame) -> list[str]:
    most = min(limits.BATCHES, len(obs) // (2 * CELLS_PER_BATCH))
    return [str(name) for name, values in obs.items() if 1 < values.astype(str).nunique() <= most]


def check_key(key: str | None) -> None:
    """Refuse, before any work, a `key_added` that an h5ad file could not hold."""
    if key is not None and (key in ("", ".") or "/" in key):
        raise InputError(f"{key!r} cannot be a key of obsm. Give a name without '/'.")
