"""Fitting the discriminant, and scoring each cell as if its own label had not been seen."""

from collections.abc import Callable

import numpy as np

from sida.core.groups import capped_sample, pair_codes, rows_by_group, sum_by_group
from sida.core.parallel import each
from sida.model.axes import leading_factors
from sida.model.constants import APPLYING
from sida.model.discriminant import Discriminant
from sida.model.features import chunks

Features = Callable[[np.ndarray | slice], np.ndarray]
"""Gives the dense features of some rows, so that those of all rows are never held at once."""

TRAINING_CELLS = 20_000
CELLS_PER_GROUP = 5
"""With many types and batches the sample grows, since one cell of each would show no noise."""
FOLDS = 5
WITHIN_FACTORS = 50
BATCH_FACTORS = 100
OWN_FACTORS = 3
OWN_SHARE = 0.2
"""The weight of a type's own batch effects, on top of those that all types share."""
VARIANCE_FLOOR = 2.0
"""Added to each feature's variance, as a multiple of the mean variance."""
LEAST_VARIANCE = 1e-3
"""For groups of one cell, which show no noise: a share of the variance between groups."""
HALF_VOICE_CELLS = 20
"""A batch with this many cells of a type has half the say of a very large one in its mean."""
RARE_CELLS = 5
"""A type with fewer labelled cells than this cannot be checked against itself."""
TINY = 1e-12


def train(
    features: Features, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Discriminant:
    """Fit on the cells whose code in `types` is not -1. Every code up to the largest must occur."""
    rows = np.flatnonzero(types >= 0)
    groups = pair_codes(types[rows], batch_codes[rows])
    budget = max(TRAINING_CELLS, CELLS_PER_GROUP * (groups.max() + 1))
    kept = capped_sample(groups, budget, np.random.default_rng(seed))
    rows, groups = rows[kept], groups[kept]
    sizes = np.bincount(groups)
    group_types = types[rows[np.unique(groups, return_index=True)[1]]]

    residuals = np.asarray(features(rows), dtype=np.float32)
    group_means = sum_by_group(residuals, groups, len(sizes)) / sizes[:, None].astype(np.float32)
    for chunk in chunks(len(rows)):
        residuals[chunk] -= group_means[groups[chunk]]
    voices = sizes / (sizes + HALF_VOICE_CELLS)
    shares = voices / np.bincount(group_types, voices)[group_types]
    means = sum_by_group(group_means * shares[:, None], group_types, types.max() + 1)
    departures = group_means - means[group_types]
    batch_effects = departures * (voices / np.linalg.norm(voices))[:, None]

    noise = np.einsum("ij,ij->j", residuals, residuals) / len(rows)
    least = LEAST_VARIANCE * group_means.var(axis=0).mean() + TINY
    variances = noise + VARIANCE_FLOOR * noise.mean() + least
    spread = np.sqrt(variances).astype(np.float32)
    residuals /= spread * len(rows) ** 0.5
    factors = spread * np.vstack(
        [
            leading_factors(residuals, WITHIN_FACTORS, seed),
            leading_factors(batch_effects / spread, BATCH_FACTORS, seed),
        ]
    )
    own_factors = np.zeros((len(means), OWN_FACTORS, len(spread)))
    departures *= np.sqrt(OWN_SHARE * shares * voices)[:, None] / spread
    for own, of_type in zip(own_factors, rows_by_group(group_types), strict=True):
        block = departures[of_type]
        mixes = np.linalg.eigh(block @ block.T)[1][:, ::-1][:, :OWN_FACTORS]
        own[: mixes.shape[1]] = spread * (mixes.T @ block)
    effective_cells = 1 / np.bincount(group_types, shares**2 / sizes)
    parts = (means, variances, factors, own_factors, noise, 1 / (effective_cells + RARE_CELLS))
    return Discriminant(*(part.astype(np.float32) for part in parts))


def held_out_scores(
    features: Features, types: np.ndarray, batch_codes: np.ndarray, seed: int, threads: int = 1
) -> np.ndarray:
    """Cells × types log likelihoods, each from a discriminant that was fitted without that cell."""
    shuffled = np.random.default_rng(seed).permutation(len(types))
    folds = np.empty(len(types), dtype=int)
    folds[shuffled[np.argsort(types[shuffled], kind="stable")]] = np.arange(len(types)) % FOLDS
    checkable = np.bincount(types + 1)[types + 1] >= RARE_CELLS
    scores = np.empty((len(types), types.max() + 1), dtype=np.float32)

    def score(fold: int) -> None:
        rows = np.flatnonzero(folds == fold)
        fitted = train(
            features, np.where((folds == fold) & checkable, -1, types), batch_codes, seed
        )
        for chunk in chunks(len(rows)):
            scores[rows[chunk]] = fitted.scores(features(rows[chunk]), APPLYING.scale_precision)

    each(score, np.unique(folds), threads)
    return scores
