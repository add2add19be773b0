"""The directions that tell types apart, as further axes of the embedding.

They are linear in expression, so they can stretch a difference but cannot open a gap.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from sida.model.alignment import batch_shifts

RIDGE, TINY = 1e-4, 1e-9


def _scatter(
    points: np.ndarray, batch_codes: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within types and between them, once whole batches are aligned."""
    shifted = points - batch_shifts(points, batch_codes, members)
    shifted = (shifted - shifted.mean(axis=0)).astype(np.float64)
    sums = members.T @ shifted
    between = sums.T @ (sums / (members.sum(axis=0)[:, None] + TINY)) / len(points)
    return shifted.T @ shifted / len(points) - between, between


class TypeAxes(NamedTuple):
    centre: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        products: np.ndarray,
        batch_codes: np.ndarray,
        members: np.ndarray,
        separation: float,
    ) -> "TypeAxes":
        """Fisher's discriminant coordinates of `products`, at most as many as `points` has axes.

        Within a type, each spreads `separation` times as far as an average axis of `points`.
        """
        within, between = _scatter(products, batch_codes, members)
        ridge = (RIDGE * np.trace(within + between) / len(within) + TINY) * np.eye(len(within))
        directions = eigh(between, within + ridge)[1][:, :0:-1][:, : points.shape[1]]
        variance = max(np.diag(_scatter(points, batch_codes, members)[0]).mean(), 0)
        return cls(products.mean(axis=0), (separation * variance**0.5 * directions).astype("f4"))

    def __call__(self, products: np.ndarray) -> np.ndarray:
        return (products - self.centre) @ self.directions
