"""Fitting the discriminant, and scoring cells on one that was fitted without them."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sida.core.groups import pair_codes, rows_by_group
from sida.core.parallel import each
from sida.model.constants import APPLYING, FITTING
from sida.model.discriminant import Discriminant
from sida.model.factors import leading_factors, principal_mixes
from sida.model.features import chunks
from sida.model.moments import Moments, Variation, group_means, group_weights


class OutOfFold(NamedTuple):
    """Cells × types, each row from a discriminant that was fitted without that cell."""

    scores: np.ndarray
    """Log likelihoods."""
    products: np.ndarray
    """Linear in the cell's profile."""
    whole: Callable[[], Discriminant]
    """Fits on all the cells, for others."""


def _largest(sizes: np.ndarray, types: np.ndarray) -> np.ndarray:
    """About `effect_groups` groups, the largest of each type."""
    if len(sizes) <= FITTING.effect_groups:
        return np.arange(len(sizes))
    order, most = np.argsort(-sizes, kind="stable"), FITTING.effect_groups // (types.max() + 1)
    most = max(most, FITTING.own_factors + 1)
    return np.concatenate([order[rows[:most]] for rows in rows_by_group(types[order])])


def discriminant(
    within: Variation, means: np.ndarray, sizes: np.ndarray, types: np.ndarray
) -> Discriminant:
    """From the means and sizes of groups, each of one type in one batch. Every type must occur."""
    weights, spread = group_weights(sizes), within.spread
    shares = weights / np.bincount(types, weights)[types]
    uncertainty = 1 / (1 / np.bincount(types, shares**2 / sizes) + FITTING.rare_cells)
    mixing = sparse.csr_matrix((shares.astype(np.float32), (types, np.arange(len(types)))))
    centres, kept = mixing @ means, _largest(sizes, types)
    types, weights = types[kept], weights[kept].astype(np.float32)
    effects = (means[kept] - centres[types]) / spread
    shared = effects * (weights / np.linalg.norm(weights))[:, None]
    shared = leading_factors(shared, FITTING.batch_factors, within.seed)
    own_factors = np.zeros((len(centres), FITTING.own_factors, len(spread)), dtype=np.float32)
    effects *= (weights * np.sqrt(FITTING.own_share / np.bincount(types, weights))[types])[:, None]
    for own, of_type in zip(own_factors, rows_by_group(types), strict=True):
        mixes = principal_mixes(effects[of_type], FITTING.own_factors)
        own[: len(mixes)] = spread * (mixes @ effects[of_type])
    factors = spread * np.vstack([within.factors, shared])
    parts = (centres, spread**2, factors, own_factors, within.noise, uncertainty)
    return Discriminant(*(part.astype(np.float32) for part in parts))


def by_type_and_batch(
    profiles: sparse.csr_matrix, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Moments:
    groups = np.full(len(types), -1)
    groups[types >= 0] = pair_codes(types[types >= 0], batch_codes[types >= 0])
    return Moments(profiles, groups, seed)


def train(
    profiles: sparse.csr_matrix, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Discriminant:
    """Fit on the cells whose code in `types` is not -1. Every code up to the largest must occur."""
    moments = by_type_and_batch(profiles, types, batch_codes, seed)
    within = moments.variation(FITTING.covariance_cells, FITTING.within_factors)
    return discriminant(within, moments.means, moments.sizes, types[moments.first])


def batch_folds(sizes: np.ndarray) -> np.ndarray:
    """A fold for each batch, dealt by size."""
    return np.argsort(np.argsort(-sizes, kind="stable")) % FITTING.folds


def scores_from_other_batches(
    moments: Moments, types: np.ndarray, batch_codes: np.ndarray, shifts: np.ndarray, threads: int
) -> np.ndarray:
    """Cells × types log likelihoods. `types` is for each group, with -1 for one that teaches none.

    A type that the other batches barely have is taught by the cell's own batch too.
    """
    folds = batch_folds(np.bincount(batch_codes))[batch_codes]
    means, teaches = moments.means - shifts[batch_codes[moments.first]], types >= 0
    scores = np.empty((len(folds), types.max() + 1), dtype=np.float32)

    def teachers(fold: int) -> np.ndarray:
        outside = teaches & (folds[moments.first] != fold)
        taught = np.bincount(types[outside], moments.sizes[outside], scores.shape[1])
        return outside | (teaches & (taught[types] < FITTING.evidence_cells))

    every = list(map(teachers, range(folds.max() + 1)))
    within = moments.variations(FITTING.first_pass_cells, FITTING.within_factors, every)

    def score(fold: int) -> None:
        used, rows = every[fold], np.flatnonzero(folds == fold)
        fitted = discriminant(within[fold], means[used], moments.sizes[used], types[used])
        offsets = shifts @ fitted.readout
        for chunk in (rows[chunk] for chunk in chunks(len(rows))):
            read = moments.profiles[chunk] @ fitted.readout - offsets[batch_codes[chunk]]
            scores[chunk] = fitted.scores_of(read, APPLYING.scale_precision)

    each(score, range(len(every)), threads)
    return scores


def held_out(moments: Moments, types: np.ndarray, threads: int) -> OutOfFold:
    """By folds of cells. `types` is for each cell, and `moments` is `by_type_and_batch`."""
    shuffled = np.random.default_rng(moments.seed).permutation(len(types))
    folds = np.empty(len(types), dtype=int)
    folds[shuffled[np.argsort(types[shuffled], kind="stable")]] = np.arange(len(types))
    folds = np.where(types >= 0, folds % FITTING.folds, -1)
    checkable = np.bincount(types + 1)[types + 1] >= FITTING.rare_cells
    within = moments.variation(FITTING.covariance_cells, FITTING.within_factors)
    scores, products = np.empty((2, len(types), types.max() + 1), dtype=np.float32)

    def without(fold: int) -> Discriminant:
        groups = np.where((folds == fold) & checkable, -1, moments.groups)
        sizes = np.bincount(groups + 1, minlength=len(moments.sizes) + 1)[1:]
        means, used = group_means(moments.profiles, groups, len(sizes)), sizes > 0
        return discriminant(within, means[used], sizes[used], types[moments.first][used])

    whole = cache(partial(without, -1))

    def score(fold: int) -> None:
        fitted, rows = whole() if fold < 0 else without(fold), np.flatnonzero(folds == fold)
        for chunk in (rows[chunk] for chunk in chunks(len(rows))):
            own = moments.profiles[chunk]
            scores[chunk], products[chunk] = fitted.read(own, APPLYING.scale_precision)

    each(score, np.unique(folds), threads)
    return OutOfFold(scores, products, whole)
