"""Fitting the discriminant, and scoring cells on one that was fitted without them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sida.core.groups import pair_codes, rows_by_group, sum_by_group
from sida.core.parallel import each
from sida.model.axes import leading_factors
from sida.model.constants import APPLYING, FITTING
from sida.model.discriminant import Discriminant
from sida.model.features import chunks
from sida.model.moments import Moments, Variation, group_means, group_weights


class OutOfFold(NamedTuple):
    """Cells × types, each row from a discriminant that was fitted without that cell."""

    scores: np.ndarray
    """Log likelihoods."""
    products: np.ndarray
    """Linear in the cell's profile."""


def discriminant(
    within: Variation, means: np.ndarray, sizes: np.ndarray, types: np.ndarray
) -> Discriminant:
    """From the means and sizes of groups, each of one type in one batch. Every type must occur."""
    weights, spread = group_weights(sizes), within.spread
    shares = weights / np.bincount(types, weights)[types]
    centres = sum_by_group(means * shares[:, None], types, types.max() + 1)
    effects = (means - centres[types]) / spread
    shared = effects * (weights / np.linalg.norm(weights))[:, None]
    shared = leading_factors(shared.astype(np.float32), FITTING.batch_factors, within.seed)
    own_factors = np.zeros((len(centres), FITTING.own_factors, len(spread)))
    effects *= np.sqrt(FITTING.own_share * shares * weights)[:, None]
    for own, of_type in zip(own_factors, rows_by_group(types), strict=True):
        block = effects[of_type]
        mixes = np.linalg.eigh(block @ block.T)[1][:, ::-1][:, : FITTING.own_factors]
        own[: mixes.shape[1]] = spread * (mixes.T @ block)
    uncertainty = 1 / (1 / np.bincount(types, shares**2 / sizes) + FITTING.rare_cells)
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

    def score(fold: int) -> None:
        outside = teaches & (folds[moments.first] != fold)
        taught = np.bincount(types[outside], moments.sizes[outside], scores.shape[1])
        used = outside | (teaches & (taught[types] < FITTING.evidence_cells))
        within = moments.variation(FITTING.first_pass_cells, FITTING.within_factors, used)
        fitted = discriminant(within, means[used], moments.sizes[used], types[used])
        rows = np.flatnonzero(folds == fold)
        for chunk in chunks(len(rows)):
            shifted = moments.profiles[rows[chunk]].toarray() - shifts[batch_codes[rows[chunk]]]
            scores[rows[chunk]] = fitted.scores(shifted, APPLYING.scale_precision)

    each(score, np.unique(folds), threads)
    return scores


def held_out(moments: Moments, types: np.ndarray, threads: int) -> OutOfFold:
    """By folds of cells. `types` is for each cell, and `moments` is `by_type_and_batch`."""
    shuffled = np.random.default_rng(moments.seed).permutation(len(types))
    folds = np.empty(len(types), dtype=int)
    folds[shuffled[np.argsort(types[shuffled], kind="stable")]] = np.arange(len(types))
    folds = np.where(types >= 0, folds % FITTING.folds, -1)
    checkable = np.bincount(types + 1)[types + 1] >= FITTING.rare_cells
    within = moments.variation(FITTING.covariance_cells, FITTING.within_factors)
    result = OutOfFold(*np.empty((2, len(types), types.max() + 1), dtype=np.float32))

    def score(fold: int) -> None:
        groups = np.where((folds == fold) & checkable, -1, moments.groups)
        sizes = np.bincount(groups + 1, minlength=len(moments.sizes) + 1)[1:]
        means, used = group_means(moments.profiles, groups, len(sizes)), sizes > 0
        fitted = discriminant(within, means[used], sizes[used], types[moments.first][used])
        rows = np.flatnonzero(folds == fold)
        for chunk in chunks(len(rows)):
            profiles = moments.profiles[rows[chunk]]
            result.scores[rows[chunk]] = fitted.scores(profiles, APPLYING.scale_precision)
            result.products[rows[chunk]] = fitted.products(profiles)

    each(score, np.unique(folds), threads)
    return result
