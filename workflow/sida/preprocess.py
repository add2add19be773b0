"""Normalisation, variable genes and PCA. Nothing here sees a label.

These follow scanpy's `normalize_total`, `log1p` and `highly_variable_genes`, and are tested against
them. They work by blocks of rows without copying the matrix, and spare each job scanpy's import.
scikit-learn loads on first use, which mapping never comes to.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

CELL_TOTAL = 10_000
VARIABLE_GENES = 2_000
COMPONENTS = 50
EXPRESSION_BINS = 20
VOTING_CELLS = 2_000
"""A large batch splits its vote among parts of at least this size. A gene that is high in a few
stray cells then wins only a few parts, whatever the batch's size."""
VOTERS = 15_000
CHUNK_VALUES = 2_000_000
ROUNDING = 1e-10


def row_chunks(values: sparse.csr_matrix) -> Iterator[slice]:
    """Runs of rows with about `CHUNK_VALUES` non-zeros each, so that no step copies the matrix."""
    step = max(1, CHUNK_VALUES * values.shape[0] // max(1, values.nnz))
    count = values.shape[0]
    return (slice(start, min(start + step, count)) for start in range(0, max(count, 1), step))


def row_range(values: sparse.csr_matrix, rows: slice) -> sparse.csr_matrix:
    """`values[rows]`, sharing its arrays. SciPy's constructor would copy them."""
    bounds = values.indptr[rows.start : rows.stop + 1]
    part = sparse.csr_matrix((len(bounds) - 1, values.shape[1]), dtype=values.dtype)
    part.data, part.indices = (a[bounds[0] : bounds[-1]] for a in (values.data, values.indices))
    part.indptr = bounds - bounds[0]
    return part


def _cell_scales(values: sparse.csr_matrix) -> np.ndarray:
    totals = values @ np.ones(values.shape[1], dtype=np.float32)
    return CELL_TOTAL / np.where(totals > 0, totals, 1)


def log_normalise(
    values: sparse.csr_matrix, columns: np.ndarray | None = None
) -> sparse.csr_matrix:
    """ln(1 + x) after scaling each cell to 10,000 over all genes. An empty cell stays empty."""
    logged = (values if columns is None else values[:, columns]).astype(
        np.float32, copy=columns is None
    )
    for rows in row_chunks(values):
        bounds = logged.indptr[rows.start : rows.stop + 1]
        part = logged.data[bounds[0] : bounds[-1]]
        part *= np.repeat(_cell_scales(row_range(values, rows)).astype(np.float32), np.diff(bounds))
        np.log1p(part, out=part)
    return logged


def unlogged_moments(logged: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.utils.sparsefuncs import mean_variance_axis

    return mean_variance_axis(logged.astype(np.float64).expm1(), axis=0)


def normalised_dispersion(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Each gene's log dispersion, as a z-score among genes of like mean (Satija et al. 2015).

    Takes the moments of unlogged expression. NaN for a gene that does not vary.
    """
    scores = np.full(len(mean), np.nan)
    varies = (variance > 0) & (mean > 0)
    if not varies.any():
        return scores
    level, dispersion = np.log1p(mean[varies]), np.log(variance[varies] / mean[varies])
    bins = np.digitize(level, np.histogram_bin_edges(level, EXPRESSION_BINS)[1:-1])
    sizes = np.bincount(bins)[bins]
    excess = dispersion - np.bincount(bins, dispersion)[bins] / sizes
    spread = np.sqrt(np.bincount(bins, excess**2)[bins] / np.maximum(sizes - 1, 1))
    # A gene alone in its bin is usually a dominant marker, such as a hormone: it scores 1.
    scores[varies] = np.divide(excess, spread, out=np.ones_like(excess), where=spread > 0)
    return scores


def _moments(values: sparse.csr_matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean and variance among `rows`, in counts per 10,000."""
    sums = np.zeros((2, values.shape[1]))
    pieces = 1 + int(np.diff(values.indptr)[rows].sum()) // CHUNK_VALUES
    for piece in np.array_split(rows, pieces):
        block = values[piece]
        block.data = block.data.astype(np.float64)
        scales = _cell_scales(block)
        sums[0] += scales @ block
        block.data **= 2
        sums[1] += scales**2 @ block
    mean, square = sums / len(rows)
    variance = square - mean**2
    return mean, np.where(variance > ROUNDING * square, variance, 0)


def voting_rows(batch_codes: np.ndarray) -> np.ndarray:
    """The sorted rows that choose the genes of a large input: many cells each of some batches."""
    sizes = np.bincount(batch_codes)
    most = max(VOTING_CELLS // 2, VOTERS // len(sizes))
    if len(batch_codes) <= 2 * VOTERS:
        return np.arange(len(batch_codes))
    rng, order = np.random.default_rng(0), np.argsort(batch_codes, kind="stable")
    every = max(1, np.minimum(sizes, most).sum() // VOTERS)
    batches = np.split(order, np.cumsum(sizes)[:-1])[::every]
    return np.sort(np.concatenate([rng.permutation(rows)[:most] for rows in batches]))


def dispersed_genes(
    values: sparse.csr_matrix, batch_codes: np.ndarray, count: int = VARIABLE_GENES
) -> np.ndarray:
    """Sorted columns of the genes that most batches find variable, ties broken by mean score."""
    votes, total = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for batch in np.unique(batch_codes):
        rows = np.flatnonzero(batch_codes == batch)
        parts = max(1, len(rows) // VOTING_CELLS)
        for part in range(parts):
            scores = normalised_dispersion(*_moments(values, rows[part::parts]))
            best = np.argsort(-scores, kind="stable")[:count]
            votes[best[np.isfinite(scores[best])]] += 1 / parts
            total += np.nan_to_num(scores) / parts
    return np.sort(np.lexsort((-total, -votes))[:count])


def fitted_pca(matrix: sparse.csr_matrix | np.ndarray, count: int = COMPONENTS) -> Any:
    """Of at most `count` centred components; a sparse matrix stays sparse."""
    from sklearn.decomposition import PCA

    count = max(1, min(count, min(matrix.shape) - 1))
    # The first is cubic in the columns. The limit is the one that scikit-learn itself takes.
    solver = "covariance_eigh" if matrix.shape[1] < min(matrix.shape[0], 1000) else "arpack"
    return PCA(count, svd_solver=solver, random_state=0).fit(matrix)


def principal_components(
    matrix: sparse.csr_matrix | np.ndarray, count: int = COMPONENTS
) -> np.ndarray:
    return np.ascontiguousarray(fitted_pca(matrix, count).transform(matrix), dtype=np.float32)


def batch_components(values: sparse.csr_matrix, batch_codes: np.ndarray) -> np.ndarray:
    """SIDA's input: 50 uncentred SVD scores of log10 expression, each batch on its own axes.

    A batch of under 50 cells has fewer axes, and its other scores are zero.
    """
    from sklearn.utils.extmath import randomized_svd

    scores = np.zeros((values.shape[0], COMPONENTS), dtype=np.float32)
    for batch in np.unique(batch_codes):
        rows = batch_codes == batch
        count = min(COMPONENTS, rows.sum(), values.shape[1])
        logged = log_normalise(values[rows])
        left, singular, _ = randomized_svd(logged, count, n_iter=5, random_state=0)
        scores[rows, :count] = left * singular / np.log(10)
    return scores
