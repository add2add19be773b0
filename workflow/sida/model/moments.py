"""The means of groups of cells, and the variation within the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sida.core.groups import capped_sample, sum_by_group
from sida.core.parallel import THREADS, each
from sida.model.constants import FITTING
from sida.model.factors import leading_factors, principal_mixes
from sida.model.features import chunks, unit_rows

LEAST_VARIANCE = 1e-3
"""For groups of one cell, which show no noise: a share of the variance between groups."""
TINY = 1e-12


def group_weights(sizes: np.ndarray) -> np.ndarray:
    return sizes / (sizes + FITTING.half_weight_cells)


def group_means(profiles: sparse.csr_matrix, groups: np.ndarray, count: int) -> np.ndarray:
    """Groups × genes. Cells of group -1 are left out."""
    sums = sum_by_group(profiles, groups + 1, count + 1)[1:].toarray()
    return sums / np.maximum(np.bincount(groups + 1, minlength=count + 1)[1:, None], 1, dtype="f4")


class Variation(NamedTuple):
    noise: np.ndarray
    """Each gene's variance within a group."""
    spread: np.ndarray
    """Each gene's regularised standard deviation."""
    factors: np.ndarray
    """Factors × genes: the leading variation, in units of `spread`."""
    seed: int


@dataclass(frozen=True, eq=False)
class Moments:
    profiles: sparse.csr_matrix
    """Cells × genes."""
    groups: np.ndarray
    """Each cell's group, or -1. Every code up to the largest occurs."""
    seed: int = 0

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups + 1)[1:]

    @cached_property
    def first(self) -> np.ndarray:
        """A cell of each group."""
        return np.unique(self.groups, return_index=True)[1][-len(self.sizes) :]

    @cached_property
    def means(self) -> np.ndarray:
        return group_means(self.profiles, self.groups, len(self.sizes))

    def _residuals(self, cells: int) -> tuple[np.ndarray, np.ndarray, Variation]:
        """A sample's groups, its residuals in units of the spread, and that spread."""
        rows = np.flatnonzero(self.groups >= 0)
        rows = rows[capped_sample(self.groups[rows], cells, np.random.default_rng(self.seed))]
        means = self.means
        residuals = np.empty((len(rows), means.shape[1]), self.profiles.dtype)

        def fill(chunk: slice) -> np.ndarray:
            own = self.profiles[rows[chunk]].toarray(out=residuals[chunk])
            own -= means[self.groups[rows[chunk]]]
            return np.einsum("ij,ij->j", own, own)

        noise = np.sum(each(fill, chunks(len(rows), 512), THREADS.get()), axis=0) / len(rows)
        least = LEAST_VARIANCE * self.means[:: 1 + len(self.means) // 256].var(axis=0).mean() + TINY
        spread = np.sqrt(noise + FITTING.variance_floor * noise.mean() + least, dtype=np.float32)
        residuals /= spread
        return (
            self.groups[rows],
            residuals,
            Variation(noise, spread, residuals[:0].copy(), self.seed),
        )

    def variation(self, cells: int, factors: int = 0) -> Variation:
        """Within the groups, from a sample of about so many cells."""
        _, residuals, plain = self._residuals(cells)
        if not factors:
            return plain
        leading = leading_factors(residuals, factors, self.seed)
        return plain._replace(factors=leading / len(residuals) ** 0.5)

    def variations(self, cells: int, factors: int, used: Sequence[np.ndarray]) -> list[Variation]:
        """The same within each set of `used` groups, sought among all groups' leading axes."""
        groups, residuals, plain = self._residuals(cells)
        basis = unit_rows(leading_factors(residuals, factors * 3 // 2, self.seed))
        points, found = residuals @ basis.T, []
        for own in (points[counted[groups]] for counted in used):
            mixes = principal_mixes(own.T, factors)
            lengths = np.linalg.norm(own @ mixes.T, axis=0) / len(own) ** 0.5
            found.append(plain._replace(factors=lengths[:, None] * mixes @ basis))
        return found
