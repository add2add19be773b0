"""Linear axes in gene space that keep what varies within each batch."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from sida.core.fit import Run
from sida.core.groups import capped_sample, rows_by_group
from sida.core.parallel import each
from sida.model.constants import FITTING
from sida.model.features import unit_rows

POWER_ITERATIONS = 4


def leading_factors(matrix: np.ndarray, count: int, seed: int) -> np.ndarray:
    """At most `count` orthogonal rows F, longest first, such that FᵀF approximates MᵀM."""
    count = min(count, *matrix.shape)
    _, lengths, directions = randomized_svd(
        matrix, count, n_iter=POWER_ITERATIONS, random_state=seed
    )
    return lengths[:, None] * directions


def expression_axes(
    logged: sparse.csr_matrix, batch_codes: np.ndarray, count: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """Genes × axes, the orthonormal basis that best spans each batch's own leading components, and
    cells × axes, the scores on it.

    A joint PCA spends its later axes on noise pooled over batches; here each batch's noise is cut
    first, from the axes and in part from the scores. The batch means take part too, or a batch of
    one sorted type would lose what sets it apart.
    """
    sizes, rng = np.bincount(batch_codes), np.random.default_rng(run.seed)
    sample = capped_sample(batch_codes, FITTING.axes_cells, rng)
    drawn = [
        sample[rng.permutation(rows)[: FITTING.axes_cells_per_batch]]
        for rows in rows_by_group(batch_codes[sample])
    ]

    def components(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        block = logged[rows].toarray()
        block -= (mean := block.mean(axis=0))
        return mean, leading_factors(block, FITTING.axes_per_batch, run.seed) / len(rows) ** 0.5

    means, factors = zip(*each(components, drawn, run.threads), strict=True)
    between = (means - np.average(means, axis=0, weights=sizes)) * np.sqrt(sizes)[:, None]
    weighted = [own * size**0.5 for own, size in zip(factors, sizes.tolist(), strict=True)]
    stacked = np.vstack([*weighted, between], dtype=np.float32)
    count = min(count, *stacked.shape)
    # Twice the count, because the spectrum is flat where it is cut.
    directions = randomized_svd(stacked, count, n_oversamples=count, random_state=run.seed)[2]
    axes, points = np.ascontiguousarray(directions.T), np.empty((len(batch_codes), count), "f4")
    for rows, mean, own in zip(rows_by_group(batch_codes), means, factors, strict=True):
        basis = unit_rows(own)
        seen = FITTING.outside_share * axes + (1 - FITTING.outside_share) * basis.T @ (basis @ axes)
        points[rows] = logged[rows] @ seen + mean @ (axes - seen)
    points -= points.mean(axis=0, dtype=np.float64)
    return axes, points
