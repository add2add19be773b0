"""What the label table says: which labels are types, and which stand for several finer ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sida.labels.hierarchy import lineage

USED_CELLS = 3
"""A batch uses a label if it gives it to at least this many cells."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    types: np.ndarray
    """The names of the finest labels."""
    allowed: np.ndarray
    """Labels × types: whether a cell with that label can be of that type."""

    def type_codes(self, label_codes: np.ndarray) -> np.ndarray:
        """Each cell's type where its label names exactly one, else -1."""
        exact = np.where(self.allowed.sum(axis=1) == 1, self.allowed.argmax(axis=1), -1)
        return np.where(label_codes >= 0, exact[label_codes], -1)


def usage(label_codes: np.ndarray, batch_codes: np.ndarray) -> np.ndarray:
    """Batches × labels: whether the batch uses the label."""
    counts = np.zeros((batch_codes.max() + 1, label_codes.max() + 2), dtype=int)
    np.add.at(counts, (batch_codes, label_codes + 1), 1)
    return counts[:, 1:] >= USED_CELLS


def declared_parts(labels: np.ndarray, parents: Mapping[str, str]) -> np.ndarray:
    """Labels × labels: whether the column's label lies below the row's in the user's tree."""
    position = {label: index for index, label in enumerate(labels)}
    parts = np.zeros((len(labels), len(labels)), dtype=bool)
    for index, label in enumerate(labels):
        above = [position[name] for name in lineage(label, parents)[1:] if name in position]
        parts[above, index] = True
    return parts


def resolve(labels: np.ndarray, parts: np.ndarray, used: np.ndarray) -> Vocabulary:
    """A label with two or more finest parts stands for any of them.

    With one part, the two are different types if some batch uses both. Otherwise nothing but the
    batch could tell them apart, so they are one type, under the coarser name.
    """
    parts = parts.copy()
    for middle in range(len(labels)):
        parts |= np.outer(parts[:, middle], parts[middle])
    parts &= ~parts.T  # labels on a cycle are not ordered
    finest = parts & ~parts.any(axis=1)
    allowed = np.eye(len(labels), dtype=bool)
    several = finest.sum(axis=1) >= 2
    allowed[several] = finest[several]
    together = used.T @ used
    for coarse in np.flatnonzero(finest.sum(axis=1) == 1):
        for fine in np.flatnonzero(parts[coarse] & ~together[coarse]):
            allowed[:, coarse] |= allowed[:, fine]
            allowed[:, fine] = False
    is_type = allowed.any(axis=0)
    return Vocabulary(labels[is_type], allowed[:, is_type])
