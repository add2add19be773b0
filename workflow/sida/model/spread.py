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


def covariance_of(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = points - weights @ points / weights.sum()
    return (centred.T * weights) @ centred / weights.sum()


def match_spread(
    points: np.ndarray, batch_codes: np.ndarray, weights: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """How far to move each cell of one type, whose batches are already aligned."""
    centred = points - weights @ points / weights.sum()
    identity, total = np.eye(points.shape[1], dtype=points.dtype), float(np.trace(covariance))
    rounding = (FITTING.covariance_floor * total / len(identity) + TINY) * identity
    whiten = _power(covariance + rounding, -0.5)
    colour = whiten @ (covariance + rounding)
    counts, prior = np.bincount(batch_codes, weights), FITTING.size_prior_cells
    squares = np.bincount(batch_codes, weights * np.einsum("ij,ij->i", centred, centred))
    sizes = (squares / (total + TINY) + prior) / (counts + prior)
    scales = (sizes ** (-FITTING.size_power / 2)).astype(points.dtype)
    moved = centred * scales[batch_codes, None]
    for rows, count, size in zip(
        rows_by_group(batch_codes), counts.tolist(), sizes.tolist(), strict=True
    ):
        if count >= FITTING.shape_cells:
            own, prior = (
                (centred[rows].T * weights[rows]) @ centred[rows],
                FITTING.shape_prior_cells,
            )
            shape = (
                whiten @ ((own / size + prior * covariance) / (count + prior) + rounding) @ whiten
            )
            moved[rows] @= whiten @ _power(shape, -FITTING.shape_power / 2) @ colour
    return moved - centred
