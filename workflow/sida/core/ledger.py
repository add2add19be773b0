"""The account of every cell, gene, label and slot that was renamed, merged, filled or dropped."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

Kind = Literal["cell", "gene", "label", "batch", "values", "slot"]
Action = Literal["renamed", "merged", "filled", "dropped", "collapsed", "converted", "kept"]


class Entry(NamedTuple):
    dataset: str
    """Empty where the entry is about the whole collection."""
    kind: Kind
    action: Action
    item: str
    result: str = ""
    cells: int | None = None
    reason: str = ""


@dataclass
class Ledger:
    entries: list[Entry] = field(default_factory=list)

    def add(
        self,
        dataset: str,
        kind: Kind,
        action: Action,
        item: str,
        result: str = "",
        *,
        cells: int | None = None,
        reason: str = "",
    ) -> None:
        self.entries.append(Entry(dataset, kind, action, str(item), str(result), cells, reason))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.entries, columns=list(Entry._fields)).astype({"cells": "Int64"})
