"""Which labels are types, and which stand for several finer types."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sida.core.groups import pair_codes, rows_by_group, sum_by_group
from sida.labels.hierarchy import lineage

USED_CELLS = 3
"""A batch uses a label if it gives it to at least this many cells."""
EVIDENCE_CELLS = 20
JUDGED_CELLS = 1_000
LEAST_OVERLAP = 0.8
"""The share of cells in the parts' batches that the coarse label's batches must have a name for."""
LEAST_SHARE = 0.02
"""The share of a coarse label's cells that must fall to a second part."""
OUTLIERS = 2
LEAST_SPAN = 1.5
"""A label that holds two finer ones varies along their contrast by this much more than they do.

A third type that merely lies near both does not.
"""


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


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def inferred_parts(
    points: np.ndarray, label_codes: np.ndarray, batch_codes: np.ndarray
) -> np.ndarray:
    """As `declared_parts`, from the labelled cells' places once whole batches are aligned.

    A label's parts are never used beside it, are nearer to it than to any other label of its
    batches, and differ in a way in which its own cells differ. Where batches hold different types
    altogether, nothing is inferred.
    """
    used = usage(label_codes, batch_codes)
    together = used.T @ used
    judged = (np.bincount(label_codes) >= EVIDENCE_CELLS) & used.any(axis=0)
    groups = pair_codes(label_codes, batch_codes)
    firsts, sizes = np.unique(groups, return_index=True, return_counts=True)[1:]
    totals = sum_by_group(points, groups, len(sizes))
    samples = [rows[:: -(-len(rows) // JUDGED_CELLS)] for rows in rows_by_group(label_codes)]

    def centres_in(batches: np.ndarray) -> np.ndarray:
        chosen = batches[batch_codes[firsts]]
        labels = label_codes[firsts[chosen]]
        counts = np.bincount(labels, sizes[chosen], len(samples))
        return sum_by_group(totals[chosen], labels, len(samples)) / np.maximum(counts, 1)[:, None]

    def variance(rows: np.ndarray, direction: np.ndarray) -> float:
        group_means = totals[groups[rows]] / sizes[groups[rows], None]
        squares = np.square((points[rows] - group_means) @ direction)
        return float(np.sort(squares)[:-OUTLIERS].mean())

    def spans(coarse: int, first: int, second: int) -> bool:
        contrast = centres[first] - centres[second]
        within = variance(np.concatenate([samples[first], samples[second]]), contrast)
        return together[first, second] and variance(samples[coarse], contrast) > LEAST_SPAN * within

    centres = centres_in(np.ones(len(used), dtype=bool))
    parts = np.zeros_like(together)
    for coarse in np.flatnonzero(
        judged & (np.bincount(label_codes) >= 2 * EVIDENCE_CELLS)
    ).tolist():
        apart, beside = np.flatnonzero(judged & ~together[coarse]), np.flatnonzero(together[coarse])
        homes = _nearest(centres[apart], centres_in(used[:, coarse])[beside])
        found = apart[beside[homes] == coarse]
        if len(found) < 2:
            continue
        votes = np.bincount(_nearest(points[samples[coarse]], centres[found]), minlength=len(found))
        others = found[(votes >= LEAST_SHARE * votes.sum()) & (found != found[votes.argmax()])]
        if any(spans(coarse, found[votes.argmax()], other) for other in others):
            parts[coarse, found] = True
    for coarse in np.flatnonzero(parts.any(axis=1)).tolist():
        named = together[coarse] | parts[together[coarse]].any(axis=0)
        theirs = used[batch_codes[firsts]][:, parts[coarse]].any(axis=1)
        overlap = np.average(named[label_codes[firsts]], weights=sizes * theirs)
        parts[coarse] &= overlap >= LEAST_OVERLAP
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
