"""Matching the groups of one batch to the known types, by their names and their mean profiles."""

from collections.abc import Callable
from functools import partial
from statistics import median_low
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment, nnls

from sida.model.constants import FITTING
from sida.model.moments import group_weights

ROUNDS, CHANCE_SDS = 3, 5
TINY = 1e-9


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


class Means(NamedTuple):
    """Means in units of each gene's spread."""

    means: np.ndarray
    errors: np.ndarray
    """The squared length that sampling noise adds to each."""
    sizes: np.ndarray

    def centre(self) -> np.ndarray:
        weights = group_weights(self.sizes).astype(np.float32)
        return weights @ self.means / weights.sum()

    def radius(self) -> float:
        """The usual squared distance from the centre."""
        squares = _squares(self.means - self.centre()) - self.errors
        return float(np.average(np.maximum(squares, TINY), weights=group_weights(self.sizes)))

    def departures(self) -> np.ndarray:
        """Squared distances from the mean of all their cells."""
        return _squares(self.means - self.pooled().means)

    def squared_distances(self) -> np.ndarray:
        products = self.means @ self.means.T
        return np.add.outer(products.diagonal(), products.diagonal()) - 2 * products

    def differ(self, dimensions: float = np.inf) -> bool:
        """Whether they are enough to judge, and lie further apart than noise would put them.

        Noise in few `dimensions` reaches a higher ratio by chance.
        """
        chance = 1 + CHANCE_SDS * (2 / (dimensions * max(len(self.sizes) - 1, 1))) ** 0.5
        between = self.sizes @ self.departures()
        noise = (len(self.sizes) - 1) * np.mean(self.errors * self.sizes)
        return len(self.sizes) >= FITTING.least_groups and bool(
            between > max(FITTING.least_f_ratio, chance) * noise
        )

    def pooled(self) -> "Means":
        shares = self.sizes[None] / self.sizes.sum()
        return Means(
            shares.astype(np.float32) @ self.means,
            shares**2 @ self.errors,
            self.sizes.sum(keepdims=True),
        )

    def take(self, rows: np.ndarray) -> "Means":
        return Means._make(part[rows] for part in self)


class Dissimilarities(NamedTuple):
    dissimilarity: np.ndarray
    """Groups × types: |z − μ|² / (|z − c|² + |μ − c|²), with c the centre of the types."""
    strong: np.ndarray
    """Whether a group could be a type: large enough, and not a blend that lies near the centre."""


def compare(groups: Means, shifts: np.ndarray | float, types: Means) -> Dissimilarities:
    centre = types.centre()
    own, theirs = groups.means - shifts - centre, types.means - centre
    lengths = np.maximum(_squares(own) - groups.errors, TINY)
    usual = np.maximum(_squares(theirs) - types.errors, TINY)
    dissimilarity = 1 - 2 * (own @ theirs.T) / (lengths[:, None] + usual)
    radius = np.average(usual, weights=group_weights(types.sizes))
    strong = lengths > FITTING.least_strength * radius
    return Dissimilarities(dissimilarity, strong & (groups.sizes >= FITTING.evidence_cells))


def batch_shift(
    groups: Means, matches: np.ndarray, types: Means, alike: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A batch's offset from its matches, and for each group the same without its own evidence.

    That is the groups of its type, and those that `alike` (groups × groups) marks.
    """
    residuals = groups.means - types.means[matches]
    weights = group_weights(groups.sizes) * group_weights(types.sizes[matches]) * (matches >= 0)
    # A wrong match lies far from its type, so the same total weight is dealt by closeness.
    closeness = weights / (_squares(residuals) + TINY)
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


def _checkable(groups: Means, types: Means) -> np.ndarray:
    """Which groups can speak against their name.

    Not one of cells that were mislabelled at random, which is small and lies at its batch's mean.
    """
    stands_out = groups.departures() - groups.errors > FITTING.least_strength * types.radius()
    large = groups.sizes > FITTING.large_share * groups.sizes.sum()
    return (stands_out | large) & (groups.sizes >= FITTING.evidence_cells) & groups.differ()


def name_agreement(groups: Means, named: np.ndarray, types: Means) -> float:
    """1 if the named types fit as well as the best ones, and 0 if as well as any at random.

    Names get the benefit of the doubt: the best of the means by group and by cell, shifted or not.
    """
    rows, agreements = np.flatnonzero((named >= 0) & _checkable(groups, types)), []
    if len(rows) < 3:
        return 1.0
    for shifts in (0, batch_shift(groups, named, types)[1]):
        dissimilarity = compare(groups, shifts, types).dissimilarity[rows]
        typical, own = dissimilarity.mean(axis=1), dissimilarity[np.arange(len(rows)), named[rows]]
        each = (typical - own) / (typical - dissimilarity.min(axis=1) + TINY)
        agreements += [each.mean(), np.average(each, weights=groups.sizes[rows])]
    return float(max(agreements))


def largest_part(offsets: np.ndarray, variance_along: Callable[[np.ndarray], float]) -> int | None:
    """Which of some types is the main part of a group, if its cells spread between two of them.

    `offsets` leads from the group's mean to each type. A type that merely lies between two others
    does not vary along their contrast.
    """
    # Least squares on the simplex: the last row sets the scale, which the shares do not depend on.
    shares = nnls(np.vstack([offsets.T, np.ones(len(offsets))]), np.r_[0 * offsets[0], 1])[0]
    second, first = np.argsort(shares)[-2:]
    contrast, share = (
        offsets[first] - offsets[second],
        shares[second] / shares[[first, second]].sum(),
    )
    length = np.linalg.norm(contrast) + TINY
    expected = max(share * (1 - share), FITTING.least_lump) * length**2
    return int(first) if variance_along(contrast / length) > FITTING.least_span * expected else None


def match_batch(
    groups: Means,
    types: Means,
    named: np.ndarray,
    distinct: np.ndarray,
    usual: float,
    tolerance: float,
    variance_along: Callable[[int, np.ndarray], float],
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's type, or -1 for a new one, and its dissimilarity from that type.

    `named` is the type that other batches give each group's name, or -1. `distinct` is groups ×
    types: whether their names are known to mean different things. A match under another name may
    be `tolerance` times as dissimilar as the batch's median match, which is drawn towards `usual`.
    `variance_along` gives a group's variance in a direction.
    """
    rows, known = np.arange(len(named)), named >= 0
    checkable = _checkable(groups, types)
    matches, shifts = named, batch_shift(groups, named, types)[1]
    if known.sum() < 2 < len(named):  # a first guess: the batch holds what the others hold
        shifts = groups.centre() - types.centre()
    for last in np.arange(ROUNDS) == ROUNDS - 1:
        dissimilarity, strong = compare(groups, shifts, types)
        novel = strong & (dissimilarity.min(axis=1) > FITTING.new_type)
        misfit, limit = dissimilarity[rows, named], FITTING.new_type
        if last:
            seen = [*dissimilarity[rows, matches][matches >= 0], *[usual] * FITTING.usual_matches]
            limit = np.clip(tolerance * median_low(seen), FITTING.same_type, limit)
        better = misfit - dissimilarity.min(axis=1) > FITTING.overruling_margin
        swapped = (
            better & (misfit > FITTING.doubtful_name) & distinct[rows, dissimilarity.argmin(1)]
        )
        # A few cells of another batch, which may be mislabelled, do not take a name from many.
        new = novel & (misfit > FITTING.unrelated) & (2 * types.sizes[named] > groups.sizes)
        new &= misfit > FITTING.unnamed_ratio * np.median([*misfit[known], usual])
        wrong = new | (better & (misfit > FITTING.new_type))
        shiftable = (matches >= 0).sum() - (matches >= 0) >= 2
        kept = known & ~(checkable & shiftable & (swapped | wrong))
        gains = np.where(known, FITTING.new_type, limit)[:, None] - dissimilarity
        gains[kept], gains[:, named[kept]], gains[distinct & ~known[:, None]] = 0, 0, 0
        matches = np.where(kept, named, _assign(gains))
        if kept.all():
            break
        shifts = batch_shift(groups, matches, types)[1]
    for at in np.flatnonzero((matches < 0) & (groups.sizes >= 2 * FITTING.evidence_cells)):
        free = np.setdiff1d(np.flatnonzero(~distinct[at] | known[at]), matches)
        free = free[np.argsort(dissimilarity[at, free])[: FITTING.blended_types]]
        if len(free) > 1 and dissimilarity[at, free[0]] < FITTING.new_type:
            offsets = types.means[free] - (groups.means - shifts)[at]
            if (part := largest_part(offsets, partial(variance_along, int(at)))) is not None:
                matches[at] = free[part]
    if (matches >= 0).sum() < FITTING.least_groups:  # sorted cells, of types that merely look alike
        matches = np.full(len(named), -1)
    matches = np.where((matches < 0) & ~new, named, matches)
    return matches, np.where(matches >= 0, dissimilarity[rows, matches], np.nan)
