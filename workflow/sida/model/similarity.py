"""Matching the groups of one batch to the known types, by their names and their mean profiles."""

from statistics import median_low
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment, nnls

from sida.model.constants import FITTING
from sida.model.moments import group_weights

ROUNDS = 3
TINY = 1e-9


class Centroids(NamedTuple):
    """Means in units of each gene's spread."""

    means: np.ndarray
    errors: np.ndarray
    """The squared length that sampling noise adds to each."""
    sizes: np.ndarray

    def centre(self) -> np.ndarray:
        return np.average(self.means, axis=0, weights=group_weights(self.sizes).astype("f4"))

    def radius(self) -> float:
        """The usual squared distance from the centre."""
        squares = np.square(self.means - self.centre()).sum(axis=1) - self.errors
        return float(np.average(np.maximum(squares, TINY), weights=group_weights(self.sizes)))

    def departures(self) -> np.ndarray:
        """Squared distances from the mean of all their cells."""
        return np.square(self.means - np.average(self.means, 0, self.sizes)).sum(axis=1)

    def differ(self) -> bool:
        """Whether there are three or more, and they lie further apart than noise would put them."""
        between = self.sizes @ self.departures()
        noise = (len(self.sizes) - 1) * np.mean(self.errors * self.sizes)
        return len(self.sizes) > 2 and bool(between > FITTING.least_f_ratio * noise)

    def take(self, rows: np.ndarray) -> "Centroids":
        return Centroids._make(part[rows] for part in self)


class Comparison(NamedTuple):
    dissimilarity: np.ndarray
    """Groups × types: |z − μ|² / (|z − c|² + |μ − c|²), with c the centre of the types."""
    novel: np.ndarray
    """Whether a group is far from every type, and not merely a blend that lies near the centre."""


def compare(groups: Centroids, shifts: np.ndarray | float, types: Centroids) -> Comparison:
    centre = types.centre()
    own, theirs = groups.means - shifts - centre, types.means - centre
    lengths = np.maximum(np.square(own).sum(axis=1) - groups.errors, TINY)
    usual = np.maximum(np.square(theirs).sum(axis=1) - types.errors, TINY)
    dissimilarity = 1 - 2 * own @ theirs.T / (lengths[:, None] + usual)
    strong = lengths > FITTING.least_strength * types.radius()
    far = dissimilarity.min(axis=1) > FITTING.new_type
    return Comparison(dissimilarity, far & strong & (groups.sizes >= FITTING.evidence_cells))


def batch_shift(
    groups: Centroids, matches: np.ndarray, types: Centroids, alike: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A batch's offset from its matches, and for each group the same without its own evidence.

    That is the groups of its type, and those that `alike` (groups × groups) marks.
    """
    residuals = groups.means - types.means[matches]
    weights = group_weights(groups.sizes) * group_weights(types.sizes[matches]) * (matches >= 0)
    # A wrong match lies far from its type, so the same total weight is dealt by closeness.
    closeness = weights / (np.square(residuals).sum(axis=1) + TINY)
    weights = closeness * weights.sum() / (closeness.sum() or 1)
    weights = np.vstack([weights, weights * ~((matches[:, None] == matches) | alike)]).astype("f4")
    shifts = weights @ residuals
    shifts /= weights.sum(axis=1, keepdims=True) + FITTING.shift_prior
    return shifts[0], shifts[1:]


def _assign(gains: np.ndarray) -> np.ndarray:
    """For each row a column of its own, or -1 where none is a gain."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    matches = np.full(len(gains), -1)
    matches[rows] = np.where(gains[rows, columns] > 0, columns, -1)
    return matches


def names_agree(groups: Centroids, named: np.ndarray, types: Centroids) -> bool:
    """Whether the named types fit nearly as well as the best ones, as against any at random."""
    sizes = groups.sizes
    rows = np.flatnonzero((named >= 0) & (sizes >= FITTING.evidence_cells))
    if len(rows) < 3:
        return True
    for shifts in (0, batch_shift(groups, named, types)[1]):
        dissimilarity = compare(groups, shifts, types).dissimilarity[rows]
        typical = dissimilarity.mean(axis=1)
        gained = sizes[rows] @ (typical - dissimilarity[np.arange(len(rows)), named[rows]])
        if gained >= FITTING.least_agreement * sizes[rows] @ (typical - dissimilarity.min(axis=1)):
            return True
    return False


def _largest_part(group: Centroids, types: Centroids, free: np.ndarray, limit: float) -> int:
    """The main one of the `free` types if the group is a blend of them, and otherwise -1."""
    centre, parts = types.centre(), types.take(free)
    own, theirs = group.means[0] - centre, parts.means - centre
    # Least squares on the simplex: the last row sets the scale, which the shares do not depend on.
    shares = nnls(np.vstack([(theirs - own).T, np.ones(len(free))]), np.r_[0 * own, 1])[0]
    shares /= shares.sum()
    missed = np.square(own - shares @ theirs).sum() - group.errors[0] - shares**2 @ parts.errors
    alone = (np.square(own - theirs).sum(axis=1) - group.errors[0] - parts.errors).min()
    near = missed < limit * (own @ own - group.errors[0] + types.radius())
    return int(free[shares.argmax()]) if near and missed < alone / 2 else -1


def match_batch(
    groups: Centroids,
    types: Centroids,
    named: np.ndarray,
    distinct: np.ndarray,
    usual: float,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's type, or -1 for a new one, and its dissimilarity from that type.

    `named` is the type that other batches give each group's name, or -1. `distinct` is groups ×
    types: whether their names are known to mean different things. A match under another name may
    be `tolerance` times as dissimilar as the batch's median match by name or, with under two of
    those, its median match. That median is drawn towards `usual`.
    """
    rows, known = np.arange(len(named)), named >= 0
    # A group of cells that were mislabelled at random lies at its batch's mean.
    stands_out = groups.departures() - groups.errors > FITTING.least_strength * types.radius()
    checkable = stands_out & (groups.sizes >= FITTING.evidence_cells) & groups.differ()
    matches, shifts = named, batch_shift(groups, named, types)[1]
    if known.sum() < 2 < len(named):  # a first guess: the batch holds what the others hold
        shifts = groups.centre() - types.centre()
    for last in np.arange(ROUNDS) == ROUNDS - 1:
        dissimilarity, novel = compare(groups, shifts, types)
        misfit, limit = dissimilarity[rows, named], FITTING.new_type
        if last:
            sure = (matches >= 0) & (known | (known.sum() < 2))
            seen = [*dissimilarity[rows, matches][sure], *[usual] * FITTING.usual_matches]
            limit = np.clip(tolerance * median_low(seen), FITTING.same_type, limit)
        better = misfit - dissimilarity.min(axis=1) > FITTING.overruling_margin
        swapped = (
            better & (misfit > FITTING.doubtful_name) & distinct[rows, dissimilarity.argmin(1)]
        )
        # A few cells of another batch, which may be mislabelled, do not take a name from many.
        new = novel & (misfit > FITTING.unrelated) & (2 * types.sizes[named] > groups.sizes)
        wrong = new | (better & (misfit > FITTING.new_type))
        shiftable = (matches >= 0).sum() - (matches >= 0) >= 2
        kept = known & ~(checkable & shiftable & (swapped | wrong))
        gains = limit - dissimilarity
        gains[kept], gains[:, named[kept]], gains[distinct & ~known[:, None]] = 0, 0, 0
        matches = np.where(kept, named, _assign(gains))
        if kept.all():
            break
        shifts = batch_shift(groups, matches, types)[1]
    for at in np.flatnonzero((matches < 0) & (groups.sizes >= 2 * FITTING.evidence_cells)):
        free = np.setdiff1d(np.flatnonzero(~distinct[at] | known[at]), matches)
        free = free[np.argsort(dissimilarity[at, free])[: FITTING.blended_types]]
        if len(free) > 1 and dissimilarity[at, free[0]] < FITTING.new_type:
            shifted = groups._replace(means=groups.means - shifts).take(np.array([at]))
            matches[at] = _largest_part(shifted, types, free, limit)
    matches = np.where((matches < 0) & ~new, named, matches)
    return matches, np.where(matches >= 0, dissimilarity[rows, matches], np.nan)
