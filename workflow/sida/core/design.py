"""A study's design: its samples, their conditions, and the batch columns to adjust for.

A sample is a replicate of its condition. The embedding, the scores and the tests all judge a
condition by the same linear model of samples: mean = condition + crossed batch columns + noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.columns import as_text, combined
from sida.core.groups import sum_by_group

HALF_WEIGHT_CELLS = 20
"""A sample's mean of n cells has the weight n / (n + this)."""
CHANCE_RATIO = 1.5
"""Conditions differ by nothing up to this F ratio, and by the share 1 − this / F beyond it."""
CLEAR_SHARE = 0.5
"""A difference is clear if this share of it stands out."""
TINY = 1e-12


class Effects(NamedTuple):
    """The conditions' means, adjusted for the crossed batch columns."""

    levels: np.ndarray
    """The codes of the conditions that have samples."""
    means: np.ndarray
    """Levels × features."""
    covariance: np.ndarray
    """Levels × levels, as a multiple of `noise`."""
    noise: np.ndarray
    """Each feature's variance between samples of one condition; 0 if nothing is replicated."""
    freedom: int

    def difference(self, one: int, other: int) -> tuple[np.ndarray, np.ndarray]:
        """Between two positions in `levels`: each feature's difference, and its variance."""
        contrast = np.eye(len(self.levels))[one] - np.eye(len(self.levels))[other]
        return contrast @ self.means, contrast @ self.covariance @ contrast * self.noise

    def replicated(self, *pair: int) -> float:
        """The share of the differences, or of one pair's, that stands out from the samples' own."""
        chosen = np.eye(len(self.levels))[list(pair) or slice(None)]
        if not len(contrasts := chosen[1:] - chosen[0]):
            return 0.0
        differences = contrasts @ self.means
        scaled = np.linalg.solve(contrasts @ self.covariance @ contrasts.T, differences)
        between = (differences * scaled).sum() / len(contrasts)
        return max(0.0, float(1 - CHANCE_RATIO * (self.noise.sum() + TINY) / (between + TINY)))


def _indicators(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.unique(codes)).astype(float)


def _separable(conditions: np.ndarray, columns: np.ndarray) -> int:
    """The rank of both together, or 0 if the centred `columns` can mimic a condition."""
    rank = np.linalg.matrix_rank(np.hstack([conditions, columns]), 1e-8)
    return int(rank) * (rank == conditions.shape[1] + np.linalg.matrix_rank(columns, 1e-8))


@dataclass(frozen=True, eq=False)
class Design:
    codes: np.ndarray
    """Each cell's sample, or -1 if it has no condition."""
    names: np.ndarray
    conditions: np.ndarray
    """Each sample's position in `levels`."""
    levels: np.ndarray
    crossed: dict[str, np.ndarray]
    """For each batch column that spans conditions: samples × its values, as shares of cells."""
    confounded: tuple[str, ...]
    """The batch columns that cannot be told from the condition."""

    @classmethod
    def of(cls, factors: pd.DataFrame, conditions: pd.Series | pd.Categorical) -> "Design":
        """From each cell's batch columns and condition, where "" is none.

        The samples are the values of the coarsest column that lies within the conditions, as lanes
        of one donor are no replicates. Without one, they are each batch's part of each condition.
        """
        known = np.asarray(conditions != "")
        condition = as_text(pd.Series(conditions)[known])
        columns = {str(name): as_text(values[known]) for name, values in factors.items()}
        by_size = sorted(columns.items(), key=lambda item: len(item[1].categories))
        columns = {name: values for name, values in by_size if len(values.categories) > 1}
        count = len(condition.categories)
        nested = [
            values
            for values in columns.values()
            if len(combined([values, condition]).categories) == len(values.categories) > count
        ]
        samples = nested[0] if nested else combined([*columns.values(), condition])
        codes = np.full(len(known), -1)
        codes[known] = samples.codes
        of_samples = condition.codes[np.unique(samples.codes, return_index=True)[1]]
        crossed, confounded = {}, []
        for name, values in columns.items():
            if not any(values is each for each in nested):
                table = sparse.coo_matrix((np.ones(len(values)), (samples.codes, values.codes)))
                shares = table.toarray() / np.asarray(table.sum(axis=1))
                if _separable(_indicators(of_samples), shares - shares.mean(axis=0)):
                    crossed[name] = shares
                else:
                    confounded.append(name)
        names, levels = (part.categories.to_numpy(dtype=str) for part in (samples, condition))
        return cls(codes, names, of_samples, levels, crossed, tuple(confounded))

    @cached_property
    def cell_conditions(self) -> np.ndarray:
        """Each cell's position in `levels`, or -1."""
        return np.append(self.conditions, -1)[self.codes]

    @property
    def unreplicated(self) -> np.ndarray:
        """The conditions of one sample."""
        return self.levels[np.bincount(self.conditions) == 1]

    def sample_means(
        self, values: np.ndarray | sparse.csr_matrix, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's mean of the cells' `values` under `weights`, and its number of cells."""
        rows = np.flatnonzero((weights > 0) & (self.codes >= 0))
        weighted = sparse.diags(weights[rows].astype(np.float32)) @ values[rows]
        sums = sum_by_group(weighted, self.codes[rows], len(self.names))
        sizes = np.bincount(self.codes[rows], weights[rows], len(self.names))
        return (sums.toarray() if sparse.issparse(sums) else sums) / (sizes[:, None] + TINY), sizes

    def matrix(
        self, rows: np.ndarray, conditions: np.ndarray | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """The full-rank model of these samples, conditions first, and the batch columns in it.

        A column is left out if it would hide a condition here, or leave nothing to show the noise.
        """
        own = _indicators((self.conditions if conditions is None else conditions)[rows])
        further, names = np.zeros((len(own), 0)), []
        for name, shares in self.crossed.items():
            trial = np.hstack([further, shares[rows] - shares[rows].mean(axis=0)])
            if own.shape[1] + further.shape[1] < (rank := _separable(own, trial)) < len(own):
                further = np.linalg.svd(trial, full_matrices=False)[0][:, : rank - own.shape[1]]
                names.append(name)
        return np.hstack([own, further]), names

    def effects(
        self, means: np.ndarray, sizes: np.ndarray, conditions: np.ndarray | None = None
    ) -> Effects:
        """By weighted least squares on the samples that have a cell. `conditions` regroups them."""
        rows = np.flatnonzero(sizes >= min(1, sizes.max()))
        levels = np.unique((self.conditions if conditions is None else conditions)[rows])
        root = np.sqrt(sizes[rows] / (sizes[rows] + HALF_WEIGHT_CELLS))[:, None]
        model, observed = root * self.matrix(rows, conditions)[0], root * means[rows]
        covariance = np.linalg.pinv(model.T @ model, hermitian=True)
        fitted, freedom = covariance @ model.T @ observed, len(rows) - model.shape[1]
        noise = np.square(observed - model @ fitted).sum(axis=0) / (freedom or np.inf)
        own = slice(len(levels))
        return Effects(levels, fitted[own], covariance[own, own], noise, freedom)
