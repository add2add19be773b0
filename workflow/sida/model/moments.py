"""The means of groups of cells, and the variation within the groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sida.core.groups import capped_sample, sum_by_group
from sida.model.axes import leading_factors
from sida.model.constants import FITTING
from sida.model.features import chunks

LEAST_VARIANCE = 1e-3
"""For groups of one cell, which show no noise: a share of the variance between groups."""
TINY = 1e-12


def group_weights(sizes: np.ndarray) -> np.ndarray:
    return sizes / (sizes + FITTING.half_weight_cells)


def group_means(profiles: sparse.csr_matrix, groups: np.ndarray, count: int) -> np.ndarray:
    """Groups × genes. Cells of group -1 are left out."""
    sums = sum_by_group(profiles, groups + 1, count + 1)[1:].toarray()
    return sums / np.maximum(np.bincount(groups + 1, minlength=count + 1)[1:, None], 1, dtype="f4")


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

    @cached_property
    def _sample(self) -> np.ndarray:
        """It grows with the groups, since one cell of each would show no noise."""
        rows = np.flatnonzero(self.groups >= 0)
        budget = max(FITTING.covariance_cells, FITTING.rare_cells * len(self.sizes))
        return rows[capped_sample(self.groups[rows], budget, np.random.default_rng(self.seed))]

    @cached_property
    def _residuals(self) -> np.ndarray:
        residuals = self.profiles[self._sample].toarray()
        for rows in chunks(len(residuals)):
            residuals[rows] -= self.means[self.groups[self._sample[rows]]]
        return residuals

    @cached_property
    def noise(self) -> np.ndarray:
        """Each gene's variance within a group."""
        return np.einsum("ij,ij->j", self._residuals, self._residuals) / len(self._sample)

    @cached_property
    def spread(self) -> np.ndarray:
        """Each gene's regularised standard deviation."""
        least = LEAST_VARIANCE * self.means.var(axis=0).mean() + TINY
        return np.sqrt(self.noise + FITTING.variance_floor * self.noise.mean() + least, dtype="f4")

    @cached_property
    def factors(self) -> np.ndarray:
        """Factors × genes: the leading variation within groups, in units of `spread`."""
        scaled = self._residuals / (self.spread * len(self._sample) ** 0.5)
        return leading_factors(scaled, FITTING.within_factors, self.seed)
