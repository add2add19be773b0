"""Truncated SVD, k-means and group means, as rough as a fit needs them.

A fit calls these hundreds of times on small arrays, where scikit-learn's checks and its import
would cost more than the arithmetic.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import qr

from sida.core.groups import rows_by_group, sum_by_group
from sida.core.parallel import THREADS, each

TINY = 1e-9
CHUNK_CELLS = 2_048
POWER_ITERATIONS, SPARE_AXES = 2, 10
CLUSTERING_ROUNDS = 5


def chunks(count: int, size: int = CHUNK_CELLS) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def squares(rows: np.ndarray) -> np.ndarray:
    return dots(rows, rows)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(squares(rows) + TINY)[:, None]


def profiles(logged: sparse.csr_matrix) -> sparse.csr_matrix:
    """Rows of unit length, which takes out most of the effect of sequencing depth."""
    logged.sort_indices()  # or SciPy may later sort the shared indices for one matrix alone
    scaled = sparse.csr_matrix((logged.data**2, logged.indices, logged.indptr), logged.shape)
    lengths = np.sqrt(scaled @ np.ones(logged.shape[1], dtype=logged.dtype) + TINY)
    scaled.data = logged.data / np.repeat(lengths, np.diff(logged.indptr))
    return scaled


def normalised(weights: np.ndarray, axis: int = 1) -> np.ndarray:
    """Summing to 1 along an axis, or all zero."""
    totals = weights.sum(axis=axis, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def codes_of(values: np.ndarray) -> np.ndarray:
    """Consecutive codes from 0, in the order of the values."""
    return np.unique(values, return_inverse=True)[1]


def first_rows(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_index=True)[1]


def group_means(values: np.ndarray | sparse.csr_matrix, codes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(codes)
    sums = sum_by_group(values, codes, len(sizes))
    sums = sums.toarray() if sparse.issparse(sums) else sums
    return sums / np.maximum(sizes, 1, dtype=np.float32)[:, None]


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """In parts that do not depend on the number of threads, so that the rounding does not."""
    parts = np.array_split(left, 1 + (left.size > CHUNK_CELLS**2))
    return np.vstack(each(lambda part: part @ right, parts, THREADS.get()))


def leading_factors(matrix: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` orthogonal rows F, longest first, such that FᵀF approximates MᵀM.

    By subspace iteration (Halko et al. 2011).
    """
    width = min(count + SPARE_AXES, *matrix.shape)
    if len(matrix) > 4 * width:
        basis = rng.standard_normal((len(matrix), width), dtype=np.float32)
        for _ in range(POWER_ITERATIONS):
            basis = _product(matrix, qr(_product(matrix.T, basis), mode="economic")[0])
        matrix = _product(matrix.T, qr(basis, mode="economic")[0]).T
    return np.linalg.eigh(matrix @ matrix.T)[1][:, ::-1][:, :count].T @ matrix


def closeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Points × centres: −|x − c|² / 2, but for a term of the point alone."""
    near = points @ centres.T
    near -= squares(centres) / 2
    return near


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    parts = (closeness(points[rows], centres).argmax(axis=1) for rows in chunks(len(points)))
    return np.concatenate([np.zeros(0, dtype=int), *parts])


def kmeans(
    points: np.ndarray, count: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """From 1 to `count` centres. They start as in k-means++, but are drawn many at a time."""
    weights = np.ones(len(points), np.float32) if weights is None else weights
    lengths, chosen = squares(points), np.zeros(0, dtype=int)
    distances = np.full(len(points), 4 * lengths.max() + 1)
    while len(chosen) < max(count, 1):
        most = min(1 + len(chosen) // 2, max(count, 1) - len(chosen))
        race = rng.exponential(size=len(points)) / (weights * distances + TINY)
        chosen = np.append(chosen, new := np.argsort(race)[:most])
        distances = np.clip(lengths - 2 * closeness(points, points[new]).max(axis=1), 0, distances)
    centres, weighted = points[chosen], points * weights[:, None]
    for _ in range(CLUSTERING_ROUNDS):
        nearest = nearest_centre(points, centres)
        sizes = np.bincount(nearest, weights).astype(np.float32)
        centres = sum_by_group(weighted, nearest, len(sizes))[sizes > 0] / sizes[sizes > 0, None]
    return centres


def partition(points: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Centres of about `size` points each. In two steps, as one would take quadratic time."""
    regions = nearest_centre(points, kmeans(points, len(points) // CHUNK_CELLS, rng))
    parts = rows_by_group(regions)
    return np.vstack([kmeans(points[rows], len(rows) // size, rng) for rows in parts])
