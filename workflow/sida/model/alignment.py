"""Moving batches onto each other: as a whole, then type by type, then state by state.

A state is a soft cluster within a type. Each level's shift is shrunk to the level above, so a few
cells follow their batch, and a type or state that one batch alone has gets no shift of its own.
An alignment leaves `Targets`, onto which further cells are moved by the same steps.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sida.core.fit import Run
from sida.core.groups import sum_by_group
from sida.core.parallel import each
from sida.model.constants import FITTING
from sida.model.factors import closeness, kmeans
from sida.model.private import TypeCells, private_cells
from sida.model.spread import covariance_of, match_spread

STATE_ROUNDS, FOLLOWING_ROUNDS = 8, 4
LEAST_MEMBERSHIP = 0.01
TINY = 1e-6

Members = tuple[np.ndarray, np.ndarray]
"""Cells × types: the weights that estimate a type's moves, and those that apply them."""


class Target(NamedTuple):
    """One type, once aligned."""

    centre: np.ndarray
    states: list[np.ndarray]
    """Sets of centres, about `centre`."""
    covariance: np.ndarray
    cells: TypeCells


class Targets(NamedTuple):
    centres: np.ndarray
    """Of all types, once whole batches are shifted."""
    types: dict[int, Target]


def batch_shifts(
    points: np.ndarray,
    batch_codes: np.ndarray,
    members: np.ndarray,
    centres: np.ndarray | None = None,
) -> np.ndarray:
    """Each cell's batch offset in the model point = type + batch, so that make-up does not count.

    The types' `centres` are estimated too, unless they are given.
    """
    names, codes = np.unique(batch_codes, return_inverse=True)
    counts = sum_by_group(members, codes, len(names)).astype(np.float64)
    totals = sum_by_group(points * members.sum(axis=1, keepdims=True), codes, len(names))
    sizes = counts.sum(axis=1) + FITTING.type_prior_cells
    if centres is None:
        shares = counts / (counts.sum(axis=0) + TINY)
        system = np.diag(sizes) - shares @ counts.T
        shifts = np.linalg.solve(system, totals - shares @ (members.T @ points))
    else:
        shifts = (totals - counts @ centres) / sizes[:, None]
    return shifts.astype(np.float32)[codes]


def _assign(points: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centres × points."""
    shares = closeness(points, centres)
    shares -= (best := shares.max(axis=0))
    nearest = np.einsum("ij,ij->i", points, points) - 2 * best
    variance = max(float(nearest @ weights / weights.sum()) / points.shape[1], TINY)
    np.exp(shares / (FITTING.state_softness * variance), out=shares)
    return shares / shares.sum(axis=0)


def soft_clusters(points: np.ndarray, seed: int) -> np.ndarray:
    """Cells × clusters, where there are no types."""
    count = min(1 + len(points) // FITTING.cells_per_state, FITTING.most_clusters)
    return _assign(points, kmeans(points, count, seed), np.ones(len(points))).T


def _state_shifts(
    points: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    shift: np.ndarray,
    centres: np.ndarray,
    fixed: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Refine each cell's `shift`, and the `centres` unless they are `fixed`.

    `starts` is the first row of each batch.
    """
    shift, prior = shift.copy(), FITTING.state_prior_cells
    batches = [slice(*ends) for ends in pairwise([*starts.tolist(), len(points)])]
    for _ in range(FOLLOWING_ROUNDS if fixed else STATE_ROUNDS):
        aligned = points - shift
        shares = _assign(aligned, centres, weights)
        weighted = shares * weights
        if not fixed:
            centres = weighted @ aligned / (weighted.sum(axis=1, keepdims=True) + TINY)
        counts = np.add.reduceat(weighted, starts, axis=1).T[:, :, None]
        excess = np.array([weighted[:, rows] @ points[rows] for rows in batches]) - counts * centres
        sizes = counts.sum(axis=1, keepdims=True) + FITTING.type_prior_cells
        excess += prior * excess.sum(axis=1, keepdims=True) / sizes
        for rows, own in zip(batches, excess / (counts + prior), strict=True):
            np.matmul(shares[:, rows].T, own, out=shift[rows])
        if not fixed:
            shift -= weights @ shift / weights.sum()
    return shift, centres


def _seed_states(points: np.ndarray, weights: np.ndarray, seed: int) -> list[np.ndarray]:
    """A few states depend much on their seeding, so several sets of them are averaged."""
    count = min(int(weights.sum() / FITTING.cells_per_state), FITTING.most_states)
    if count < 2:
        return []
    repeats = min(FITTING.state_repeats, -(-FITTING.most_states // count))
    seeds = np.random.default_rng(seed).integers(2**31, size=repeats)
    return [kmeans(points, count, each, weights) for each in seeds]


@dataclass(frozen=True)
class Aligner:
    states: bool
    spreads: bool
    run: Run

    def _move_type(
        self, cells: TypeCells, points: np.ndarray, private: np.ndarray, onto: Target | None
    ) -> tuple[np.ndarray, Target]:
        """How far to move each cell of one type. The cells come sorted by batch.

        `private` ones move as the rest of their batch does on average.
        """
        weights = np.where(private, np.float32(TINY), cells.weights)
        centre = onto.centre if onto else weights @ points / weights.sum()
        points = points - centre
        _, starts, codes = np.unique(cells.batch_codes, return_index=True, return_inverse=True)
        sizes = np.bincount(codes, weights).astype(np.float32)

        def batch_means(vectors: np.ndarray, prior: float) -> np.ndarray:
            totals = sum_by_group(vectors * weights[:, None], codes, len(sizes))
            return (totals / (sizes[:, None] + prior))[codes]

        shift, states = batch_means(points, FITTING.type_prior_cells), onto.states if onto else []
        if self.states and not onto:
            states = _seed_states(points - shift, weights, self.run.seed)
        refined = [_state_shifts(points, starts, weights, shift, c, bool(onto)) for c in states]
        moves = -reduce(np.add, [own for own, _ in refined] or [shift]) / max(1, len(refined))
        covariance = onto.covariance if onto else covariance_of(points + moves, weights)
        if self.spreads:
            moves += match_spread(points + moves, codes, weights, covariance)
        if private.any():
            moves[private] = batch_means(moves, 0)[private]
        return moves, Target(centre, [centres for _, centres in refined], covariance, cells)

    def __call__(
        self,
        points: np.ndarray,
        batch_codes: np.ndarray,
        members: Members,
        onto: Targets | None = None,
    ) -> tuple[np.ndarray, Targets]:
        """Labels help to estimate each type's moves. A cell's share in them follows expression.

        So two cells of one batch that express alike move alike, whatever they are called.
        """
        fitted, applied = members[0].copy(), members[1]
        by_batch, types = np.argsort(batch_codes, kind="stable"), {}
        present = np.ascontiguousarray((np.maximum(fitted, applied) > LEAST_MEMBERSHIP)[by_batch].T)
        for kind in onto.types if onto else range(len(present)):
            if len(rows := by_batch[present[kind]]):
                cells = TypeCells(points[rows], batch_codes[rows], fitted[rows, kind] + TINY)
                private = private_cells(cells, onto.types[kind].cells if onto else None)
                fitted[rows[private], kind] = 0
                types[kind] = rows, cells, private
        shifted = points - batch_shifts(points, batch_codes, fitted, onto.centres if onto else None)

        def move(kind: int) -> tuple[np.ndarray, Target]:
            rows, cells, private = types[kind]
            return self._move_type(
                cells, shifted[rows], private, onto.types[kind] if onto else None
            )

        moved = dict(zip(types, each(move, types, self.run.threads), strict=True))
        centres = fitted.T @ shifted / (fitted.sum(axis=0)[:, None] + TINY)
        for kind, (moves, _) in moved.items():
            shifted[types[kind][0]] += applied[types[kind][0], kind, None] * moves
        return shifted, Targets(centres, {kind: target for kind, (_, target) in moved.items()})
