"""Linear axes in gene space that keep what varies within each batch."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from sida.core.groups import capped_sample, rows_by_group

AXES_PER_BATCH = 30
SAMPLE_CELLS = 30_000
POWER_ITERATIONS = 4


def leading_factors(matrix: np.ndarray, count: int, seed: int) -> np.ndarray:
    """At most `count` orthogonal rows F, longest first, such that FᵀF approximates MᵀM."""
    count = min(count, *matrix.shape)
    _, lengths, directions = randomized_svd(
        matrix, count, n_iter=POWER_ITERATIONS, random_state=seed
    )
    return lengths[:, None] * directions


def consensus_axes(
    logged: sparse.csr_matrix, batch_codes: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Genes × axes: the orthonormal basis that best spans each batch's own leading components.

    A joint PCA spends its later axes on noise pooled over batches; here each batch's noise is cut
    first. The batch means take part too, or a batch of one sorted type would lose what sets it
    apart.
    """
    sizes = np.bincount(batch_codes)
    sample = capped_sample(batch_codes, SAMPLE_CELLS, np.random.default_rng(seed))
    factors, means = [], []
    for size, rows in zip(sizes, rows_by_group(batch_codes[sample]), strict=True):
        block = logged[sample[rows]].toarray()
        means.append(block.mean(axis=0))
        block -= means[-1]
        factors.append(leading_factors(block, AXES_PER_BATCH, seed) * (size / len(rows)) ** 0.5)
    factors.append((means - np.average(means, axis=0, weights=sizes)) * np.sqrt(sizes)[:, None])
    stacked = np.vstack(factors, dtype=np.float32)
    count = min(count, *stacked.shape)
    # Twice the count, because the spectrum is flat where it is cut.
    directions = randomized_svd(stacked, count, n_oversamples=count, random_state=seed)[2]
    return np.ascontiguousarray(directions.T)
