"""Truncated SVD and k-means, as rough as a fit needs them.

A fit calls these hundreds of times on small arrays, where scikit-learn's checks and its import
would cost more than the arithmetic.
"""

import numpy as np
from scipy.linalg import qr

from sida.core.groups import sum_by_group
from sida.core.parallel import THREADS, each
from sida.model.constants import FITTING

POWER_ITERATIONS, SPARE_AXES = 2, 10
EXACT_UP_TO = 3
"""With at most this many rows to each axis that is sought, the exact answer is the quicker one."""
LARGE, PARTS = 5_000_000, 4
CLUSTERING_ROUNDS = 5


def principal_mixes(rows: np.ndarray, count: int) -> np.ndarray:
    """The `count` orthonormal mixtures of the rows that are longest, longest first."""
    return np.linalg.eigh(rows @ rows.T)[1][:, ::-1][:, :count].T


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In parts that do not depend on the number of threads, so that the rounding does not."""
    parts = np.array_split(left, PARTS if left.size > LARGE else 1)
    return np.vstack(each(lambda part: part @ right, parts, THREADS.get()))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return qr(columns, mode="economic", check_finite=False)[0]


def leading_factors(
    matrix: np.ndarray, count: int, seed: int, iterations: int = POWER_ITERATIONS
) -> np.ndarray:
    """At most `count` orthogonal rows F, longest first, such that FᵀF approximates MᵀM.

    By subspace iteration (Halko et al. 2011).
    """
    width = min(count + SPARE_AXES, *matrix.shape)
    if len(matrix) > EXACT_UP_TO * width:
        rng = np.random.default_rng(seed)
        image = rng.standard_normal((len(matrix), width), dtype=np.float32)
        for _ in range(iterations):
            image = _product(matrix, _orthonormal(_product(matrix.T, image)))
        matrix = _product(matrix.T, _orthonormal(image)).T
    return principal_mixes(matrix, min(count, width)) @ matrix


def closeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Centres × points: −|x − c|² / 2, but for a term of the point alone."""
    return centres @ points.T - np.square(centres).sum(axis=1, keepdims=True) / 2


def kmeans(
    points: np.ndarray, count: int, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """At most `count` centres of a sample, from a k-means++ start."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(points))[: FITTING.clustering_cells]
    points, weights = points[rows], np.ones(len(rows), "f4") if weights is None else weights[rows]
    squares, chosen = np.einsum("ij,ij->i", points, points), list[int]()
    distances = np.full(len(rows), 4 * squares.max() + 1, dtype=np.float64)
    while len(chosen) < count and (chances := np.cumsum(weights * distances))[-1] > 0:
        chosen.append(at := int(np.searchsorted(chances, rng.random() * chances[-1], "right")))
        distances = np.clip(squares + squares[at] - 2 * (points @ points[at]), 0, distances)
    centres, weighted = points[chosen], points * weights[:, None]
    for _ in range(CLUSTERING_ROUNDS):
        nearest = closeness(points, centres).argmax(axis=0)
        sizes = np.bincount(nearest, weights).astype(np.float32)
        centres = sum_by_group(weighted, nearest, len(sizes))[sizes > 0] / sizes[sizes > 0, None]
    return centres
