"""Moving batches onto each other: as a whole, then type by type, then state by state.

A state is a soft cluster within a type. Each level's shift is shrunk to the level above, so a few
cells follow their batch, and a type or state that one batch alone has gets no shift of its own.
"""

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans

from sida.core.groups import rows_by_group, sum_by_group
from sida.model.spread import match_spread

STATE_ROUNDS = 8
CELLS_PER_STATE = 60
MOST_STATES = 20
SEEDING_CELLS = 5_000
SEEDING_ROUNDS = 5
SOFTNESS = 3.0
"""The variance that assigns cells to states, as a multiple of that seen within states."""
TYPE_PRIOR_CELLS = 2.0
STATE_PRIOR_CELLS = 5.0
USUAL_QUANTILE, SAY_POWER, LEAST_SAY = 0.9, 4, 1e-3
LEAST_MEMBERSHIP = 0.01
TINY = 1e-6


def batch_shifts(points: np.ndarray, batch_codes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each batch's offset in the model point = type + batch, so that make-up does not count."""
    batches = rows_by_group(batch_codes)
    counts = np.stack([members[rows].sum(axis=0, dtype=np.float64) for rows in batches])
    totals = np.stack([members[rows].sum(axis=1) @ points[rows] for rows in batches])
    shares = counts / (counts.sum(axis=0) + TINY)
    system = np.diag(counts.sum(axis=1) + TYPE_PRIOR_CELLS) - shares @ counts.T
    return np.linalg.solve(system, totals - shares @ (members.T @ points)).astype(np.float32)


def misfits(points: np.ndarray, batch_codes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each cell's squared distance from its type's centre, once whole batches are aligned."""
    shifted = points - batch_shifts(points, batch_codes, members)[batch_codes]
    shifted -= members @ (members.T @ shifted / (members.sum(axis=0)[:, None] + TINY))
    return np.einsum("ij,ij->i", shifted, shifted)


def say(misfits: np.ndarray, types: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each cell's weight in the alignment.

    One that has no exact label and lies far outside its likeliest type may be of a type that no
    label names, and must not drag its batch onto that type.
    """
    groups = rows_by_group(types[types >= 0])
    known = misfits[types >= 0]
    usual = np.array([np.quantile(known[rows], USUAL_QUANTILE) for rows in groups])
    fit = np.minimum(1, (usual[members.argmax(axis=1)] + TINY) / (misfits + TINY))
    return np.where(types >= 0, 1, np.maximum(fit**SAY_POWER, LEAST_SAY)).astype(np.float32)


def _seed_states(points: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    rows = np.random.default_rng(seed).permutation(len(points))[:SEEDING_CELLS]
    count = min(count, len(np.unique(points[rows], axis=0)))
    clusters = KMeans(count, n_init=1, max_iter=SEEDING_ROUNDS, random_state=seed)
    return clusters.fit(points[rows], sample_weight=weights[rows]).cluster_centers_


def _assign(points: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    closeness = points @ centres.T - np.square(centres).sum(axis=1) / 2
    nearest = np.einsum("ij,ij->i", points, points) - 2 * closeness.max(axis=1)
    variance = max(float(np.average(nearest, weights=weights)) / points.shape[1], TINY)
    return softmax(closeness / (SOFTNESS * variance), axis=1)


def _move_type(
    points: np.ndarray,
    batch_codes: np.ndarray,
    weights: np.ndarray,
    *,
    states: bool,
    sharpening: float,
    seed: int,
) -> np.ndarray:
    """How far to move each cell of one type. The cells come sorted by batch."""
    points = points - np.average(points, axis=0, weights=weights)
    _, starts, batch_codes = np.unique(batch_codes, return_index=True, return_inverse=True)
    sizes = np.bincount(batch_codes, weights).astype(np.float32)
    totals = sum_by_group(points * weights[:, None], batch_codes, len(sizes))
    shift = (totals / (sizes[:, None] + TYPE_PRIOR_CELLS))[batch_codes]
    count = min(int(weights.sum() / CELLS_PER_STATE), MOST_STATES)
    if not states or count < 2:
        return -shift
    centres = _seed_states(points - shift, weights, count, seed)
    for _ in range(STATE_ROUNDS):
        aligned = points - shift
        shares = _assign(aligned, centres, weights)
        weighted = shares * weights[:, None]
        centres = weighted.T @ aligned / (weighted.sum(axis=0)[:, None] + TINY)
        for start, end, size in zip(starts, [*starts[1:], len(points)], sizes, strict=True):
            counts = weighted[start:end].sum(axis=0)[:, None]
            excess = weighted[start:end].T @ points[start:end] - counts * centres
            whole = excess.sum(axis=0) / (size + TYPE_PRIOR_CELLS)
            by_state = (excess + STATE_PRIOR_CELLS * whole) / (counts + STATE_PRIOR_CELLS)
            shift[start:end] = shares[start:end] @ by_state
        shift -= weights @ shift / weights.sum()
    return sharpening * shares @ centres - shift


def align(
    points: np.ndarray,
    batch_codes: np.ndarray,
    members: np.ndarray,
    say: np.ndarray,
    *,
    axes: int,
    states: bool,
    sharpening: float,
    spreads: bool,
    seed: int,
) -> np.ndarray:
    """Align batches within types. `members` is cells × types, and `say` weighs each cell's vote.

    `sharpening` moves states apart by that share of their distance from their type's centre.
    Spreads are matched on the first `axes` columns.
    """
    shifted = points - batch_shifts(points, batch_codes, members * say[:, None])[batch_codes]
    aligned = shifted.copy()
    by_batch = np.argsort(batch_codes, kind="stable")
    for membership in members.T:
        rows = by_batch[(membership > LEAST_MEMBERSHIP)[by_batch]]
        if not len(rows):
            continue
        own, batches, weights = shifted[rows], batch_codes[rows], membership[rows] * say[rows]
        moves = _move_type(own, batches, weights, states=states, sharpening=sharpening, seed=seed)
        if spreads:
            moves[:, :axes] += match_spread((own + moves)[:, :axes], batches, weights)
        aligned[rows] += membership[rows, None] * moves
    return aligned
