"""Adding results to a user's object without overwriting anything of theirs."""

from collections.abc import Container, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from sida.core.errors import warn

ASIDE = "_input"


def free_name(name: str, taken: Container[str]) -> str:
    """`name_input`, or with the first number that is free."""
    names = (f"{name}{ASIDE}{number if number > 1 else ''}" for number in count(1))
    return next(each for each in names if each not in taken)


def set_aside(slot: Any, name: str, where: str) -> None:
    """Rename an entry of a table or mapping, and say so."""
    slot[new := free_name(name, slot)] = slot[name]
    del slot[name]
    warn([f"{where}[{name!r}] was already there, and is now {new!r}."])


def add_columns(frame: pd.DataFrame, columns: Mapping[str, Any], where: str = "obs") -> None:
    """A column of the same name and other values is set aside."""
    for name, values in columns.items():
        new = pd.Series(getattr(values, "array", values), frame.index)
        if name in frame and not frame[name].astype(object).equals(new.astype(object)):
            set_aside(frame, name, where)
        frame[name] = new.array if isinstance(new.dtype, pd.CategoricalDtype) else new.to_numpy()


def add_entry(slot: Any, name: str, value: np.ndarray, where: str) -> None:
    """The same for an embedding."""
    if name in slot and not np.array_equal(slot[name], value):
        set_aside(slot, name, where)
    slot[name] = value
