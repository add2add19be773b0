"""Giving a type a like covariance in every batch, as CORAL does (Sun et al. 2016).

With equal means alone, the deepest batch is the least noisy and fills the middle of each type, and
each batch's cells stay nearest each other along their own directions of noise. Covariances are
matched only in part, as some of the difference is real.
"""

import numpy as np

from sida.core.groups import rows_by_group
from sida.model.constants import FITTING

TINY = 1e-9


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, TINY) ** exponent) @ vectors.T


def match_spread(points: np.ndarray, batch_codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far to move each cell of one type, whose batches are already aligned."""
    centred = points - np.average(points, axis=0, weights=weights)
    identity = np.eye(points.shape[1])
    covariance = (centred.T * weights) @ centred / weights.sum()
    rounding = (FITTING.covariance_floor * np.trace(covariance) / len(identity) + TINY) * identity
    whiten, colour = _power(covariance + rounding, -0.5), _power(covariance + rounding, 0.5)
    moves = np.empty_like(centred)
    for rows in rows_by_group(batch_codes):
        count, own = weights[rows].sum(), (centred[rows].T * weights[rows]) @ centred[rows]
        prior, size = FITTING.size_prior_cells, np.trace(own) / (np.trace(covariance) + TINY)
        size = (size + prior) / (count + prior)
        prior = FITTING.shape_prior_cells
        shape = whiten @ ((own / size + prior * covariance) / (count + prior) + rounding) @ whiten
        reshape = whiten @ _power(shape, -FITTING.shape_power / 2) @ colour
        change = size ** (-FITTING.size_power / 2) * reshape - identity
        moves[rows] = centred[rows] @ change.astype(np.float32)
    return moves
