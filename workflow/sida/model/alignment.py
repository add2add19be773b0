"""Moving batches onto each other: as a whole, then type by type, then state by state.

A state is a soft cluster within a type. Each level's shift is shrunk to the level above, so a few
cells follow their batch, and a type or state that one batch alone has gets no shift of its own.
"""

import numpy as np
from scipy.special import softmax

from sida.core.groups import rows_by_group, sum_by_group
from sida.model.annotation.unnamed import kmeans
from sida.model.constants import FITTING
from sida.model.private import private_cells
from sida.model.spread import match_spread

STATE_ROUNDS = 8
LEAST_MEMBERSHIP = 0.01
TINY = 1e-6


def batch_shifts(points: np.ndarray, batch_codes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each batch's offset in the model point = type + batch, so that make-up does not count."""
    batches = rows_by_group(batch_codes)
    counts = np.stack([members[rows].sum(axis=0, dtype=np.float64) for rows in batches])
    totals = np.stack([members[rows].sum(axis=1) @ points[rows] for rows in batches])
    shares = counts / (counts.sum(axis=0) + TINY)
    system = np.diag(counts.sum(axis=1) + FITTING.type_prior_cells) - shares @ counts.T
    return np.linalg.solve(system, totals - shares @ (members.T @ points)).astype(np.float32)


def _assign(points: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    closeness = points @ centres.T - np.square(centres).sum(axis=1) / 2
    nearest = np.einsum("ij,ij->i", points, points) - 2 * closeness.max(axis=1)
    variance = max(float(np.average(nearest, weights=weights)) / points.shape[1], TINY)
    return softmax(closeness / (FITTING.state_softness * variance), axis=1)


def soft_clusters(points: np.ndarray, seed: int) -> np.ndarray:
    """Cells × clusters, where there are no types."""
    count = min(1 + len(points) // FITTING.cells_per_state, FITTING.most_clusters)
    return _assign(points, kmeans(points, count, seed).cluster_centers_, np.ones(len(points)))


def _state_shifts(
    points: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    shift: np.ndarray,
    centres: np.ndarray,
) -> np.ndarray:
    """Refine each cell's `shift`. `starts` is the first row of each batch."""
    shift, prior = shift.copy(), FITTING.state_prior_cells
    for _ in range(STATE_ROUNDS):
        aligned = points - shift
        shares = _assign(aligned, centres, weights)
        weighted = shares * weights[:, None]
        centres = weighted.T @ aligned / (weighted.sum(axis=0)[:, None] + TINY)
        for start, end in zip(starts, [*starts[1:], len(points)], strict=True):
            counts = weighted[start:end].sum(axis=0)[:, None]
            excess = weighted[start:end].T @ points[start:end] - counts * centres
            whole = excess.sum(axis=0) / (counts.sum() + FITTING.type_prior_cells)
            shift[start:end] = shares[start:end] @ ((excess + prior * whole) / (counts + prior))
        shift -= weights @ shift / weights.sum()
    return shift


def _mean_state_shifts(
    points: np.ndarray, starts: np.ndarray, weights: np.ndarray, shift: np.ndarray, seed: int
) -> np.ndarray:
    """A few states depend much on their seeding, so several sets of them are averaged."""
    count = min(int(weights.sum() / FITTING.cells_per_state), FITTING.most_states)
    if count < 2:
        return shift
    repeats = min(FITTING.state_repeats, -(-FITTING.most_states // count))
    seeds = np.random.default_rng(seed).integers(2**31, size=repeats)
    seeded = (kmeans(points - shift, count, each, weights).cluster_centers_ for each in seeds)
    return np.mean([_state_shifts(points, starts, weights, shift, c) for c in seeded], axis=0)


def _move_type(
    points: np.ndarray,
    batch_codes: np.ndarray,
    weights: np.ndarray,
    private: np.ndarray,
    states: bool,
    spreads: bool,
    seed: int,
) -> np.ndarray:
    """How far to move each cell of one type. The cells come sorted by batch.

    `private` ones move as the rest of their batch does on average.
    """
    points = points - np.average(points, axis=0, weights=weights)
    _, starts, batch_codes = np.unique(batch_codes, return_index=True, return_inverse=True)
    sizes = np.bincount(batch_codes, weights).astype(np.float32)

    def batch_means(vectors: np.ndarray, prior: float) -> np.ndarray:
        totals = sum_by_group(vectors * weights[:, None], batch_codes, len(sizes))
        return (totals / (sizes[:, None] + prior))[batch_codes]

    shift = batch_means(points, FITTING.type_prior_cells)
    moves = -(_mean_state_shifts(points, starts, weights, shift, seed) if states else shift)
    if spreads:
        moves += match_spread(points + moves, batch_codes, weights)
    return np.where(private[:, None], batch_means(moves, 0), moves) if private.any() else moves


def align(
    points: np.ndarray,
    batch_codes: np.ndarray,
    members: tuple[np.ndarray, np.ndarray],
    states: bool,
    spreads: bool,
    seed: int,
) -> np.ndarray:
    """Labels help to estimate each type's moves. A cell's share in them follows expression alone.

    So two cells of one batch that express alike move alike, whatever they are called.
    """
    fitted, applied = members[0].copy(), members[1]
    by_batch, types = np.argsort(batch_codes, kind="stable"), []
    for weight, share in zip(fitted.T, applied.T, strict=True):
        if len(rows := by_batch[(np.maximum(weight, share) > LEAST_MEMBERSHIP)[by_batch]]):
            private = private_cells(points[rows], batch_codes[rows], weight[rows] + TINY)
            weight[rows[private]] = 0
            types.append((rows, weight[rows] + TINY, share[rows, None], private))
    shifted = points - batch_shifts(points, batch_codes, fitted)[batch_codes]
    aligned = shifted.copy()
    for rows, weights, shares, private in types:
        moves = _move_type(
            shifted[rows], batch_codes[rows], weights, private, states, spreads, seed
        )
        aligned[rows] += shares * moves
    return aligned
