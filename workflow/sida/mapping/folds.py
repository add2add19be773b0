"""Leaving one batch out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sida.core.cells import UNLABELLED, Cells
from sida.core.errors import InputError


@dataclass(frozen=True)
class Fold:
    query: str
    rows: np.ndarray
    """Which of all the cells are the query's."""
    reference: Cells
    """The other batches, with genes and components chosen anew."""

    @property
    def key(self) -> str:
        """Names the fold in files, whatever characters its batch's name has."""
        return f"from_row_{self.rows.argmax()}"


def chosen_batches(cells: Cells, setting: str | int | Sequence[str], key: str) -> list[str]:
    """The batches that a setting means, largest first: `all`, the N largest, or a list of names."""
    names, sizes = np.unique(cells.expression.batches, return_counts=True)
    by_size = names[np.argsort(-sizes, kind="stable")].tolist()
    if isinstance(setting, str | int):
        return by_size[:setting] if isinstance(setting, int) else by_size
    if unknown := [name for name in setting if name not in by_size]:
        raise InputError(
            f"The config's {key} names {unknown[0]!r}, which is not a batch. "
            f"The batches are: {', '.join(names)}."
        )
    return [name for name in by_size if name in setting]


def folds(cells: Cells, queries: str | int | Sequence[str]) -> Iterator[Fold]:
    """One fold for each query that has labels to score and leaves two types to learn."""
    for query in chosen_batches(cells, queries, "mapping.queries"):
        rows = cells.expression.batches == query
        others = set(cells.labels[~rows]) - {UNLABELLED}
        if len(others) > 1 and (cells.labels[rows] != UNLABELLED).any():
            yield Fold(query, rows, cells.subset(~rows))
        else:
            print(f"{query} is not mapped: it has no labels, or the other batches under two types.")
