"""The directions that tell types apart, as further axes of the embedding.

They are linear in expression, so they can stretch a difference but cannot open a gap.
"""

import numpy as np
from scipy.linalg import eigh

from sida.model.alignment import batch_shifts

RIDGE, TINY = 1e-4, 1e-9


def _scatter(
    points: np.ndarray, batch_codes: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within types and between them, once whole batches are aligned."""
    shifted = points - batch_shifts(points, batch_codes, members)[batch_codes]
    shifted = (shifted - shifted.mean(axis=0)).astype(np.float64)
    sums = members.T @ shifted
    between = sums.T @ (sums / (members.sum(axis=0)[:, None] + TINY)) / len(points)
    return shifted.T @ shifted / len(points) - between, between


def type_axes(
    points: np.ndarray, products: np.ndarray, batch_codes: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Fisher's discriminant coordinates of `products`, at most as many as `points` has axes.

    Within a type, each varies as much as an average axis of `points`.
    """
    within, between = _scatter(products, batch_codes, members)
    ridge = (RIDGE * np.trace(within + between) / len(within) + TINY) * np.eye(len(within))
    directions = eigh(between, within + ridge)[1][:, :0:-1][:, : points.shape[1]]
    variance = np.diag(_scatter(points, batch_codes, members)[0]).mean()
    return (products - products.mean(axis=0)) @ (directions * max(variance, 0) ** 0.5).astype("f4")
