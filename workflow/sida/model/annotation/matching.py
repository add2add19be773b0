"""Which labelled groups of different batches are one type, judged by their names and their means.

Batches join one at a time, the richest first. Then each is matched again, against all the others.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sida.core.groups import rows_by_group
from sida.model.annotation.similarity import (
    Means,
    batch_shift,
    compare,
    match_batch,
    name_agreement,
)
from sida.model.constants import FITTING
from sida.model.moments import group_weights


@dataclass
class Matching:
    groups: Means
    batches: np.ndarray
    names: np.ndarray
    """A code for each group's name."""
    numbered: np.ndarray
    """Whether that is a cluster number."""
    distinct: np.ndarray
    """Names × names: whether the two are known to mean different types."""
    variance_along: Callable[[int, np.ndarray], float]
    """Of a group's cells, in a direction."""

    def __post_init__(self) -> None:
        self.types = np.full(len(self.names), -1)
        self._settled = False
        self._misfits = np.full(len(self.names), np.nan)
        self.own_names = np.zeros(len(self.names), dtype=bool)
        """Whether a group's name means nothing outside its batch."""
        self.shifts = np.zeros((self.batches.max() + 1, self.groups.means.shape[1]), np.float32)
        self._weights = group_weights(self.groups.sizes).astype(np.float32)
        self._shifted = self.groups.means.copy()
        self._sums = np.zeros_like(self.groups.means)  # a row for each type that there could be

    def centroids(self) -> tuple[np.ndarray, Means]:
        """The codes of the types so far, and their means once batches are shifted."""
        placed = self.types >= 0
        codes = np.flatnonzero(np.bincount(self.types[placed]))
        at = np.searchsorted(codes, self.types[placed])
        weights, groups = self._weights[placed], self.groups
        total = np.bincount(at, weights).astype(np.float32)
        errors = np.bincount(at, weights**2 * groups.errors[placed]) / total**2
        means = self._sums[codes] / total[:, None]
        return codes, Means(means, errors, np.bincount(at, groups.sizes[placed]))

    def _count(self, rows: np.ndarray, sign: int) -> None:
        for row in rows:
            self._sums[self.types[row]] += sign * self._weights[row] * self._shifted[row]

    def _match(self, rows: np.ndarray, by_expression: bool) -> np.ndarray:
        (codes, types), groups = self.centroids(), self.groups.take(rows)
        voters = (self.types >= 0) & ~self.own_names
        places = self.names[voters] * len(codes) + np.searchsorted(codes, self.types[voters])
        votes = np.bincount(places, self._weights[voters], len(self.distinct) * len(codes))
        votes = votes.reshape(-1, len(codes))
        own = votes[self.names[rows]]
        matches = named = np.where(own.any(axis=1), own.argmax(axis=1), -1)
        if by_expression:
            distinct = self.distinct[self.names[rows]][:, votes.argmax(axis=0)] & votes.any(axis=0)
            numbers = self.numbered[rows].all()
            least = FITTING.least_number_agreement if numbers else FITTING.least_agreement
            if numbers or self._settled:  # the first few batches are too little to overrule words
                self.own_names[rows] |= name_agreement(groups, named, types) < least
            tolerance = self._tolerance()
            if self.own_names[rows[0]]:
                self.own_names |= numbers & self.numbered  # so each batch was clustered alone
                named, distinct = np.full(len(rows), -1), np.zeros_like(distinct)
                tolerance = FITTING.own_names_tolerance
            self._misfits[rows] = np.nan
            matches, self._misfits[rows] = match_batch(
                groups,
                types,
                named,
                distinct,
                self._usual(),
                tolerance,
                lambda at, direction: self.variance_along(rows[at], direction),
            )
        # A group is shifted by its batch's other matches, or each match would confirm itself.
        self.shifts[self.batches[rows[0]]], shifts = batch_shift(groups, matches, types)
        self._shifted[rows] = groups.means - shifts
        return np.where(matches >= 0, codes[matches], -1)

    def _usual(self) -> float:
        seen = self._misfits[np.isfinite(self._misfits)]
        return float(np.median(seen)) if len(seen) else FITTING.same_type

    def _tolerance(self) -> float:
        """The more that names recur, the likelier it is that two names mean two types."""
        shared = np.mean((np.bincount(self.names)[self.names] > 1) & ~self.own_names)
        ends = FITTING.own_names_tolerance, FITTING.shared_names_tolerance
        return float(np.interp(shared, (0, 1), ends))

    def _merge_twins(self) -> None:
        """Two types that no batch tells apart can each hold its own batches for ever."""
        codes, types = self.centroids()
        at, named = np.searchsorted(codes, self.types), ~self.own_names
        present = sparse.csr_matrix((np.ones(len(at)), (at, self.batches)))
        names = np.zeros((len(codes), len(self.distinct)), dtype=np.float32)
        names[at[named], self.names[named]] = 1
        apart = (present @ present.T).toarray() + names @ self.distinct @ names.T > 0
        judged = (
            present @ (np.bincount(self.batches, np.bincount(at)[at] > 1) >= FITTING.least_groups)
            > 0
        )
        apart |= ~np.outer(judged, judged)
        dissimilarity = np.where(apart, np.inf, compare(types, 0, types).dissimilarity)
        limit = np.clip(self._tolerance() * self._usual(), FITTING.same_type, FITTING.new_type)
        nearest = dissimilarity.argmin(axis=1)
        for one, other in enumerate(nearest):
            if one < other and nearest[other] == one and dissimilarity[one, other] < limit:
                self.types[at == other] = codes[one]
                self._sums[codes[one]] += self._sums[codes[other]]

    def _sweep(self, by_expression: bool) -> None:
        for rows in sorted(
            rows_by_group(self.batches), key=lambda rows: -self._weights[rows].sum()
        ):
            if self.types[rows[0]] >= 0:
                self._count(rows, -1)
                self.types[rows] = -1
            if (self.types >= 0).any():
                self.types[rows] = self._match(rows, by_expression)
            new = rows[self.types[rows] < 0]
            free = np.bincount(self.types + 1, minlength=len(self.types) + 1)[1:] == 0
            self.types[new] = np.flatnonzero(free)[: len(new)]
            self._sums[self.types[new]] = 0
            self._count(rows, 1)

    def run(self, by_expression: bool) -> None:
        self._sweep(by_expression)
        if by_expression:
            self._merge_twins()
        self._settled = True
        self._sweep(by_expression)
