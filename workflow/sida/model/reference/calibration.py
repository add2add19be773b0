"""Fitting the classifier, and calibrating it on batches that it was fitted without."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, softmax

from sida.core.groups import capped_sample, rows_by_group
from sida.model.constants import APPLYING, FITTING
from sida.model.features import chunks, profiles
from sida.model.reference.classifier import (
    Classifier,
    Scorer,
    confidence_terms,
)
from sida.model.training import batch_folds, train


class HeldOut(NamedTuple):
    scores: np.ndarray
    misfit: np.ndarray
    rows: np.ndarray


def _scorer(
    unit: sparse.csr_matrix, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Scorer:
    model = train(unit, types, batch_codes, seed)
    log_prior = FITTING.prior_power * np.log(np.bincount(types[types >= 0]), dtype=np.float32)
    detected = np.diff(unit.indptr)[types >= 0]
    max_detected = [
        np.quantile(detected[rows], FITTING.deep_quantile)
        for rows in rows_by_group(types[types >= 0])
    ]
    return Scorer(model, log_prior, np.array(max_detected), slice(None), APPLYING)


def _splits(types: np.ndarray, batch_codes: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Folds of whole batches, and then, for where those share no types, folds of random cells."""
    sizes = np.bincount(batch_codes, types >= 0)
    yield batch_folds(sizes)[batch_codes]
    yield np.random.default_rng(seed).permutation(len(types)) % FITTING.folds


def _held_out(
    logged: sparse.csr_matrix,
    unit: sparse.csr_matrix,
    given: np.ndarray,
    trusted: np.ndarray,
    batch_codes: np.ndarray,
    folds: np.ndarray,
    seed: int,
) -> Iterator[HeldOut]:
    """Evidence on each fold's cells of the types that the other folds can teach."""
    count = trusted.max() + 1
    for fold in np.unique(folds):
        sizes = np.bincount(trusted[(folds != fold) & (trusted >= 0)], minlength=count)
        taught = np.flatnonzero(sizes >= FITTING.rare_cells)
        rows = np.flatnonzero((folds == fold) & np.isin(given, taught))
        if len(taught) < min(2, count) or not len(rows):
            continue
        rows = rows[
            capped_sample(batch_codes[rows], FITTING.cells_per_fold, np.random.default_rng(seed))
        ]
        teaching = (folds != fold) & np.isin(trusted, taught)
        codes = np.where(teaching, np.searchsorted(taught, trusted), -1)
        read = _scorer(unit, codes, batch_codes, seed)
        for chunk in chunks(len(rows)):
            evidence = read(logged[rows[chunk]].toarray())
            scores = np.full((len(evidence.scores), count), -np.inf)
            scores[:, taught] = evidence.scores
            yield HeldOut(scores, evidence.misfit, rows[chunk])


def _typical(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median, interpolated."""
    order = np.argsort(values)
    middles = np.cumsum(weights[order]) - weights[order] / 2
    return float(np.interp(weights.sum() / 2, middles, values[order]))


def _novelty_scale(
    misfit: np.ndarray, batches: list[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Taken from the typical batch: one of another species would put the limit out of reach."""

    def quantile(column: np.ndarray, level: float) -> float:
        return _typical(np.array([np.quantile(column[rows], level) for rows in batches]), weights)

    middles = np.array([quantile(column, 0.5) for column in misfit.T])
    limits = np.array(list(map(quantile, misfit.T, FITTING.known_quantiles)))
    return middles, np.maximum(limits - middles, FITTING.least_novelty_spread)


def _cell_weights(right: np.ndarray, batches: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """A batch that fares far worse than the typical one has less weight."""
    errors = np.array([1 - right[rows].mean() for rows in batches]) + FITTING.least_error_rate
    trusted = weights * np.minimum(1, _typical(errors, weights) / errors)
    each = np.zeros(len(right))
    for rows, weight in zip(batches, trusted, strict=True):
        each[rows] = weight / len(rows)
    return each


def _fit_temperature(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    def loss(weight: float) -> float:
        proba = softmax(weight * scores, axis=1)[np.arange(len(truth)), truth]
        return float(-weights @ np.log(proba + FITTING.least_chance))

    return float(minimize_scalar(loss, bounds=FITTING.inverse_temperatures).x)


def _fit_confidence(terms: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A logistic regression, shrunk to the best type's plain probability."""
    plain = np.eye(terms.shape[1])[0]
    signed = terms * np.where(right, 1, -1)[:, None]

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        margins, change = signed @ slopes, slopes - plain
        return (
            change @ change / 2 - weights @ log_expit(margins),
            change - (weights * expit(-margins)) @ signed,
        )

    return minimize(loss, plain, jac=True, method="L-BFGS-B").x


def fit_classifier(
    logged: sparse.csr_matrix,
    names: np.ndarray,
    given: np.ndarray,
    trusted: np.ndarray,
    batch_codes: np.ndarray,
    seed: int,
) -> Classifier:
    """Learn from the `trusted` type codes, and calibrate against all that were `given`.

    Doubted cells count in the calibration: without the hard cases it would be too confident.
    """
    unit = profiles(logged)
    read = _scorer(unit, trusted, batch_codes, seed)
    for folds in _splits(trusted, batch_codes, seed):
        if parts := list(_held_out(logged, unit, given, trusted, batch_codes, folds, seed)):
            break
    else:  # too few labels to hold any out
        rows = np.flatnonzero(given >= 0)
        parts = [HeldOut(*read(logged[rows].toarray())[:2], rows)]
    scores, misfit, rows = map(np.concatenate, zip(*parts, strict=True))
    truth, batches = given[rows], rows_by_group(batch_codes[rows])
    weights = np.array(
        [1 / (1 / len(batch) + 1 / FITTING.half_weight_batch_cells) for batch in batches]
    )
    typical, spread = _novelty_scale(misfit, batches, weights)
    right = scores.argmax(axis=1) == truth
    weights = _cell_weights(right, batches, weights)
    weight = _fit_temperature(scores, truth, weights)
    terms = confidence_terms(
        softmax(weight * scores, axis=1), (misfit - typical) / spread, APPLYING
    )
    confidence = _fit_confidence(terms, right, weights)
    return Classifier(
        names,
        read.whole,
        read.log_prior,
        read.max_detected,
        weight,
        confidence,
        typical,
        spread,
        APPLYING,
    )
