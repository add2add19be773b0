"""Linear axes in gene space that keep what varies within each batch."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sida.core.fit import Run
from sida.core.groups import capped_sample, rows_by_group
from sida.core.parallel import each
from sida.model.constants import FITTING
from sida.model.factors import leading_factors
from sida.model.features import unit_rows
from sida.model.moments import group_means

ITERATIONS = 5
"""These components decide what is kept of the cells, so they must have settled."""


@dataclass(frozen=True, eq=False)
class Projection:
    axes: np.ndarray
    """Genes × axes, orthonormal."""
    centre: np.ndarray
    own: list[tuple[np.ndarray, np.ndarray]]
    """Each batch's mean and its own components × genes, or nothing if batches were pooled."""

    def __call__(self, logged: sparse.csr_matrix, batch_codes: np.ndarray) -> np.ndarray:
        """Cells × axes."""
        if not self.own:
            return logged @ self.axes - self.centre
        axes, outside = self.axes, FITTING.outside_share
        points = np.empty((len(batch_codes), axes.shape[1]), dtype=np.float32)
        for rows in rows_by_group(batch_codes):
            mean, basis = self.own[batch_codes[rows[0]]]
            seen = outside * axes + (1 - outside) * basis.T @ (basis @ axes)
            points[rows] = logged[rows] @ seen + mean @ (axes - seen)
        return points - self.centre


def expression_axes(
    logged: sparse.csr_matrix, batch_codes: np.ndarray, count: int, run: Run, pooled: bool = False
) -> tuple[Projection, np.ndarray]:
    """The basis that best spans each batch's own leading components, and the cells' scores on it.

    A joint PCA spends its later axes on noise pooled over batches; here each batch's noise is cut
    first, from the axes and in part from the scores. The batch means take part too, or a batch of
    one sorted type would lose what sets it apart. Batches of which too few cells are at hand to
    show components are `pooled`, each about its own mean.
    """
    sizes, rng = np.bincount(batch_codes), np.random.default_rng(run.seed)
    means = group_means(logged, batch_codes, len(sizes))
    pools = batch_codes % FITTING.pools if pooled else batch_codes
    most = FITTING.own_axes_cells if pooled else FITTING.axes_cells_per_batch
    sample = capped_sample(pools, FITTING.axes_cells, rng)
    drawn = [sample[rng.permutation(rows)[:most]] for rows in rows_by_group(pools[sample])]

    def components(rows: np.ndarray) -> np.ndarray:
        block = logged[rows].toarray()
        block -= means[batch_codes[rows] if pooled else batch_codes[rows[0]]]
        return (
            leading_factors(block, FITTING.axes_per_batch, run.seed, ITERATIONS) / len(rows) ** 0.5
        )

    factors = each(components, drawn, run.threads)
    between = (means - np.average(means, axis=0, weights=sizes)) * np.sqrt(sizes)[:, None]
    weighted = [f * size**0.5 for f, size in zip(factors, np.bincount(pools).tolist(), strict=True)]
    stacked = np.vstack([*weighted, between], dtype=np.float32)
    # Twice the count, because the spectrum is flat where it is cut.
    directions = unit_rows(leading_factors(stacked, 2 * count, run.seed, ITERATIONS)[:count])
    own = [] if pooled else list(zip(means, map(unit_rows, factors), strict=True))
    projection = Projection(np.ascontiguousarray(directions.T), np.zeros(1, "f4"), own)
    points = projection(logged, batch_codes)
    centre = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    return replace(projection, centre=centre), points - centre
