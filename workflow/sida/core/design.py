"""A study's design: its samples, their conditions, and the batch columns to adjust for.

A sample is one replicate's part of one condition. The embedding, the scores and the tests all judge
a condition by one linear model of samples: mean = condition + batch columns + covariates + noise.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from sida.core.columns import as_text, combined, determines
from sida.core.covariates import COVARIATE, TREND, level_scores, of_samples
from sida.core.groups import sum_by_group

HALF_WEIGHT_CELLS = 20
"""A sample's mean of n cells has the weight n / (n + this)."""
CHANCE_RATIO = 1.5
"""Conditions differ by nothing up to this F ratio, and by the share 1 − this / F beyond it."""
CLEAR_SHARE = 0.5
"""A difference is clear if this share of it stands out."""
EVEN_SHARES = 0.25
"""A batch column is not adjusted for if its values' shares differ less between all samples."""
TINY = 1e-12
CONTROL_WORD = (
    "controls?|ctrl|ctl|baseline|healthy|normal|untreated|unstim(ulated)?|uninfected|vehicle|mock"
    "|sham|dmso|pbs|wt|wild.?type"
)
PLAIN_CONTROL = re.compile(rf"(({CONTROL_WORD})[ _.-]*)+(donors?|group)?", re.IGNORECASE)
NO_SAMPLES = (
    "it is not known which cells are one biological replicate. Name that column with --sample "
    "(sample_key in Python, sample_column in a sample sheet), and leave none of its cells empty"
)
NO_BASELINE = (
    "it is not known which condition the others are compared with. Name it with --baseline "
    "(baseline in Python or in a config)"
)


def evident_baseline(levels: Collection[str], orders: Iterable[Sequence[str]]) -> str | None:
    """The first of the ordered columns, or the one plain control's name, if nothing disagrees."""
    controls = set(filter(PLAIN_CONTROL.fullmatch, levels))
    firsts = {name for order in orders for name in [n for n in order if n in levels][:1]}
    found = firsts or controls
    return min(found) if len(found) == 1 and found <= (controls or found) else None


class Effects(NamedTuple):
    """The conditions' means, adjusted for the crossed batch columns and the covariates."""

    levels: np.ndarray
    """The codes of the conditions that have samples."""
    means: np.ndarray
    """Levels × features."""
    covariance: np.ndarray
    """Levels × levels, as a multiple of `noise`."""
    noise: np.ndarray
    """Each feature's variance between samples of one condition; 0 if nothing is replicated."""
    freedom: int

    @classmethod
    def fitted(
        cls, levels: np.ndarray, model: np.ndarray, means: np.ndarray, sizes: np.ndarray
    ) -> "Effects":
        """By weighted least squares. The first columns of `model` are those of `levels`."""
        root = np.sqrt(sizes / (sizes + HALF_WEIGHT_CELLS))[:, None]
        model, observed = root * model, root * means
        covariance = np.linalg.pinv(model.T @ model, hermitian=True)
        fitted, freedom = covariance @ model.T @ observed, len(model) - model.shape[1]
        noise = np.square(observed - model @ fitted).sum(axis=0) / (freedom or np.inf)
        own = slice(len(levels))
        return cls(levels, fitted[own], covariance[own, own], noise, freedom)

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
        scaled = np.linalg.pinv(contrasts @ self.covariance @ contrasts.T) @ differences
        between = (differences * scaled).sum() / len(contrasts)
        return max(0.0, float(1 - CHANCE_RATIO * (self.noise.sum() + TINY) / (between + TINY)))


def _indicators(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.unique(codes)).astype(float)


def between_ends(scores: np.ndarray) -> np.ndarray:
    """Each score as shares of the two ends, 0 and 1."""
    return np.c_[1 - scores, scores]


def _separable(conditions: np.ndarray, columns: np.ndarray) -> int:
    """The rank of both together, or 0 if the centred `columns` can mimic a condition."""
    rank = np.linalg.matrix_rank(np.hstack([conditions, columns]), 1e-8)
    return int(rank) * (rank == conditions.shape[1] + np.linalg.matrix_rank(columns, 1e-8))


def _of_samples(samples: pd.Categorical, values: np.ndarray) -> np.ndarray:
    return values[np.unique(samples.codes, return_index=True)[1]]


def _adjusted(
    samples: pd.Categorical, conditions: np.ndarray, columns: dict[str, pd.Categorical]
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """The crossed and the confounded columns. One that only divides samples is neither.

    Nor is one confounded that has at most one sample of a condition to each value, as donors have.
    """
    crossed, confounded = {}, []
    for name, values in columns.items():
        if not determines(values, samples):
            table = sparse.coo_matrix((np.ones(len(values)), (samples.codes, values.codes)))
            shares = table.toarray() / np.asarray(table.sum(axis=1))
            if np.ptp(shares, axis=0).max() < EVEN_SHARES and (shares > 0).all():
                continue
            crossed[name] = shares
            own = _indicators(conditions)
            if (own.T @ (shares > 0)).max() > 1 and not _separable(own, shares - shares.mean(0)):
                confounded.append(name)
    return crossed, tuple(confounded)


@dataclass(frozen=True, eq=False)
class Design:
    codes: np.ndarray
    """Each cell's sample, or -1 if it has no condition."""
    cell_conditions: np.ndarray
    """Each cell's position in `levels`, or -1."""
    names: np.ndarray
    conditions: np.ndarray
    """Each sample's position in `levels`."""
    studies: np.ndarray
    """Each sample's study, as a code."""
    levels: np.ndarray
    baseline: int | None
    """Its position in `levels`. If None, `NO_BASELINE` says why."""
    crossed: dict[str, np.ndarray]
    """For each batch column that spans samples: samples × its values, as shares of cells."""
    confounded: tuple[str, ...]
    """Those of `crossed` that cannot be told from the condition."""
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    """For each: samples × its columns in the model, with NaN where a sample's value is unknown."""
    scores: np.ndarray | None = None
    """If the conditions are a trend: each one's place on it, from 0 to 1."""
    readings: tuple[tuple[np.ndarray, "Design"], ...] = ()
    """Where the replicate is not known, the samples are all combinations of the columns. This then
    has, for each column that may be the replicate, its sample of each combination and its design.
    """

    @classmethod
    def of(
        cls,
        factors: pd.DataFrame,
        conditions: pd.Series | pd.Categorical,
        replicate: str | None = None,
        study: str | None = None,
        baseline: str | None = None,
        obs: pd.DataFrame | None = None,
    ) -> "Design":
        """From each cell's condition, where "" is none, and its other columns.

        `replicate` and `study` name columns of `factors`. A lone column is the replicate.
        The harmonised `obs` gives the covariates and a trend.
        """
        known = np.asarray(conditions != "")
        condition = as_text(pd.Series(conditions)[known])
        columns = {str(name): as_text(values[known]) for name, values in factors.items()}
        levels = condition.categories.tolist()
        studies = columns[study].codes if study else np.zeros(len(condition), int)
        further = pd.DataFrame() if obs is None else obs[known]
        scores = level_scores(further[TREND].array, condition.codes) if TREND in further else None
        lowest = None if scores is None else int(scores.argmin())

        def by_cell(values: pd.Categorical) -> np.ndarray:
            codes = np.full(len(known), -1)
            codes[known] = values.codes
            return codes

        def read(*units: str) -> Design:
            samples = combined([*(columns[name] for name in units), condition])
            own = _of_samples(samples, condition.codes)
            # Pairs come first, as later columns are left out if too few samples remain.
            order = sorted(columns, key=lambda n: ((n,) != units, len(columns[n].categories)))
            return cls(
                by_cell(samples),
                by_cell(condition),
                samples.categories.to_numpy(dtype=str),
                own,
                _of_samples(samples, studies),
                np.array(levels, dtype=str),
                levels.index(baseline) if baseline in levels else lowest,
                *_adjusted(samples, own, {name: columns[name] for name in order}),
                {
                    name.removeprefix(COVARIATE): of_samples(values, samples.codes)
                    for name, values in further.filter(regex=f"^{COVARIATE}").items()
                },
                scores,
            )

        if replicate or len(columns) == 1:
            return read(replicate or next(iter(columns)))
        finest = read(*columns)
        first = np.flatnonzero(known)[np.unique(finest.codes[known], return_index=True)[1]]
        return replace(finest, readings=tuple((d.codes[first], d) for d in map(read, columns)))

    @property
    def untestable(self) -> str:
        """Why nothing may be tested, with the option to give; or ""."""
        return NO_SAMPLES if self.readings else NO_BASELINE if self.baseline is None else ""

    def compared(self, rows: np.ndarray) -> np.ndarray:
        """These samples, less those of studies with one condition that other studies replicate
        beside a second. Such a study shows nothing of the difference, and would add its noise.
        """
        conditions, studies = self.conditions[rows], self.studies[rows]
        several = pd.Series(conditions).groupby(studies).transform("nunique").to_numpy() > 1
        replicated = np.bincount(conditions[several], minlength=len(self.levels)) > 1
        return rows[several | ~replicated[conditions]]

    def sample_means(
        self, values: np.ndarray | sparse.csr_matrix, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's mean of the cells' `values` under `weights`, and its number of cells."""
        rows = np.flatnonzero((weights > 0) & (self.codes >= 0))
        weighted = sparse.diags(weights[rows].astype(np.float32)) @ values[rows]
        sums = sum_by_group(weighted, self.codes[rows], len(self.names))
        sizes = np.bincount(self.codes[rows], weights[rows], len(self.names))
        return (sums.toarray() if sparse.issparse(sums) else sums) / (sizes[:, None] + TINY), sizes

    def matrix(self, rows: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The full-rank model of these samples, and the names of what it adds to `own`, which is
        their shares in each condition.

        A column is left out if it would hide a condition here, or leave nothing to show the noise.
        """
        further, names = np.zeros((len(own), 0)), []
        for name, values in (*self.crossed.items(), *self.covariates.items()):
            centred = np.ma.masked_invalid(values[rows]).anom(axis=0).filled(0)
            trial = np.hstack([further, centred])
            if own.shape[1] + further.shape[1] < (rank := _separable(own, trial)) < len(own):
                # Its own columns, so that samples which are alike have exactly equal rows.
                pivots = linalg.qr(trial, mode="r", pivoting=True)[1]
                further = trial[:, np.sort(pivots[: rank - own.shape[1]])]
                names.append(name)
        return np.hstack([own, further]), names

    def effects(
        self,
        means: np.ndarray,
        sizes: np.ndarray,
        conditions: np.ndarray | None = None,
        trend: bool = False,
    ) -> Effects:
        """Of the samples that have a cell. `conditions` regroups them; a `trend` has its two ends.

        Of several `readings` that have replicates, the one in which least stands out is taken.
        """
        found = []
        for merged, reading in self.readings:
            cells = np.bincount(merged, sizes)
            sums = sum_by_group(means * sizes[:, None], merged, len(cells))
            first = np.unique(merged, return_index=True)[1]
            grouped = None if conditions is None else conditions[first]
            found.append(reading.effects(sums / (cells[:, None] + TINY), cells, grouped, trend))
        if found := [each for each in found if each.freedom]:
            return min(found, key=Effects.replicated)
        rows = self.compared(np.flatnonzero(sizes >= min(1, sizes.max())))
        codes = (self.conditions if conditions is None else conditions)[rows]
        levels, own = np.unique(codes), _indicators(codes)
        if trend and self.scores is not None and len(levels) > 1:
            levels, own = np.argsort(self.scores)[[0, -1]], between_ends(self.scores[codes])
        return Effects.fitted(levels, self.matrix(rows, own)[0], means[rows], sizes[rows])
