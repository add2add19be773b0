"""Giving a type a like spread in every batch.

With equal means alone, the deepest batch is the least noisy, fills the middle of each type, and
becomes every cell's neighbour. Spreads are matched only in part, as some of the difference is real.
"""

import numpy as np

from sida.core.groups import rows_by_group

SIZE_POWER, SHAPE_POWER = 0.7, 0.5
"""How much of a batch's difference in overall size, and in shape, is taken out."""
SIZE_PRIOR_CELLS, SHAPE_PRIOR_CELLS = 10.0, 100.0
ROUNDING = 0.1
"""Added to the variance in every direction, as a share of the mean variance."""
TINY = 1e-9


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, TINY) ** exponent) @ vectors.T


def match_spread(points: np.ndarray, batch_codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far to move each cell of one type, whose batches are already aligned."""
    centred = points - np.average(points, axis=0, weights=weights)
    identity = np.eye(points.shape[1])
    covariance = (centred.T * weights) @ centred / weights.sum()
    rounding = (ROUNDING * np.trace(covariance) / len(identity) + TINY) * identity
    whiten, colour = _power(covariance + rounding, -0.5), _power(covariance + rounding, 0.5)
    moves = np.empty_like(centred)
    for rows in rows_by_group(batch_codes):
        count, own = weights[rows].sum(), (centred[rows].T * weights[rows]) @ centred[rows]
        size = np.trace(own) / (np.trace(covariance) + TINY)
        size = (size + SIZE_PRIOR_CELLS) / (count + SIZE_PRIOR_CELLS)
        shape = (own / size + SHAPE_PRIOR_CELLS * covariance) / (count + SHAPE_PRIOR_CELLS)
        reshape = whiten @ _power(whiten @ (shape + rounding) @ whiten, -SHAPE_POWER / 2) @ colour
        change = size ** (-SIZE_POWER / 2) * reshape - identity
        moves[rows] = centred[rows] @ change.astype(np.float32)
    return moves
