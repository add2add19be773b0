"""Fitting the classifier, and calibrating it on batches that it was fitted without."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, softmax

from sida.core.groups import capped_sample, rows_by_group
from sida.model.constants import APPLYING, FITTING
from sida.model.features import chunks, profiles
from sida.model.moments import group_weights
from sida.model.reference.classifier import (
    Classifier,
    Evidence,
    Scorer,
    confidence_terms,
)
from sida.model.reference.neighbourhood import Context
from sida.model.training import batch_folds, by_type_and_batch, train
from sida.preprocess import CELL_TOTAL


class HeldOut(NamedTuple):
    scores: np.ndarray
    misfit: np.ndarray
    scarcity: np.ndarray
    rows: np.ndarray
    degraded: np.ndarray


class Fold(NamedTuple):
    """A discriminant of the types `taught`, and cells that it was fitted without."""

    read: Scorer
    taught: np.ndarray
    rows: np.ndarray

    def widened(self, evidence: Evidence, count: int) -> Evidence:
        """With a score for each of `count` types."""
        scores = np.full((len(evidence.scores), count), -np.inf)
        scores[:, self.taught] = evidence.scores
        return evidence._replace(scores=scores)


def deep_cells(cells: sparse.csr_matrix, types: np.ndarray) -> np.ndarray:
    """For each type that occurs, the number of genes that a deep cell of it expresses."""
    detected, groups = np.diff(cells.indptr)[types >= 0], rows_by_group(types[types >= 0])
    return np.array([np.quantile(detected[rows], FITTING.deep_quantile) for rows in groups])


def _scorer(
    unit: sparse.csr_matrix, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Scorer:
    model = train(unit, types, batch_codes, seed)
    log_prior = FITTING.prior_power * np.log(np.bincount(types[types >= 0]), dtype=np.float32)
    return Scorer(model, log_prior, deep_cells(unit, types), slice(None), APPLYING)


def _splits(types: np.ndarray, batch_codes: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Folds of whole batches, and then, for where those share no types, folds of random cells."""
    sizes = np.bincount(batch_codes, types >= 0)
    yield batch_folds(sizes)[batch_codes]
    yield np.random.default_rng(seed).permutation(len(types)) % FITTING.folds


def _folds(
    unit: sparse.csr_matrix,
    given: np.ndarray,
    trusted: np.ndarray,
    batch_codes: np.ndarray,
    folds: np.ndarray,
    seed: int,
) -> Iterator[Fold]:
    """With each fold's cells of the types that the other folds can teach."""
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
        yield Fold(_scorer(unit, codes, batch_codes, seed), taught, rows)


def _shallow(logged: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same cells, as if with few counts."""
    low, high = np.log(FITTING.shallow_counts)
    counts = np.exp(rng.uniform(low, high, (len(logged), 1))) / CELL_TOTAL
    rates, drawn = np.expm1(logged) * counts, np.zeros_like(logged)
    drawn[rates > 0] = rng.poisson(rates[rates > 0])
    return np.log1p(drawn / counts, dtype=np.float32)


def _held_out(logged: sparse.csr_matrix, fold: Fold, count: int, seed: int) -> Iterator[HeldOut]:
    """The fold's cells as they are, and then some of them shallow, and some with few genes."""
    rng = np.random.default_rng(seed)

    def tried(rows: np.ndarray, evidence: Evidence, degraded: bool) -> HeldOut:
        scores = fold.widened(evidence, count).scores
        return HeldOut(
            scores, evidence.misfit, evidence.scarcity, rows, np.full(len(rows), degraded)
        )

    for rows in (fold.rows[chunk] for chunk in chunks(len(fold.rows))):
        yield tried(rows, fold.read(logged[rows].toarray()), False)
    rows = rng.permutation(fold.rows)[: FITTING.degraded_cells]
    dense, found = logged[rows].toarray(), rng.random(logged.shape[1]) < FITTING.few_genes
    yield tried(rows, fold.read(_shallow(dense, rng)), True)
    yield tried(rows, replace(fold.read, found=found)(dense[:, found]), True)


def _pooled(batch_codes: np.ndarray) -> list[np.ndarray]:
    """The rows of each batch. A quantile of a few cells is too low, so small batches are one."""
    small = np.bincount(batch_codes)[batch_codes] < FITTING.pooled_batch_cells
    return rows_by_group(np.where(small, -1, batch_codes))


def _batch_weights(batches: list[np.ndarray]) -> np.ndarray:
    return np.array([1 / (1 / len(b) + 1 / FITTING.half_weight_batch_cells) for b in batches])


def _allowance(
    classifier: Classifier, logged: sparse.csr_matrix, folds: list[Fold], batch_codes: np.ndarray
) -> float:
    """Map each fold's largest batch as a sample, and make room for the typical one's novelty."""
    batches, highs = (
        [fold.rows[max(_pooled(batch_codes[fold.rows]), key=len)] for fold in folds],
        [],
    )
    for fold, rows in zip(folds, batches, strict=True):
        cells = logged[rows[:: -(-len(rows) // FITTING.judged_batch_cells)]].toarray()
        own = classifier.predict(
            evidence := fold.widened(fold.read(cells), len(classifier.type_names))
        )
        context = Context.of(fold.read, evidence, own)
        highs.append(
            np.quantile(context.revise(context.links, own, 0).novelty, FITTING.known_quantiles[1])
        )
    return max(0.0, _typical(np.array(highs), _batch_weights(batches)) - FITTING.usual_novelty)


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
    for dealt in _splits(trusted, batch_codes, seed):
        if folds := list(_folds(unit, given, trusted, batch_codes, dealt, seed)):
            break
    else:  # too few labels to hold any out
        folds = [Fold(read, np.arange(len(names)), np.flatnonzero(given >= 0))]
    parts = (part for fold in folds for part in _held_out(logged, fold, len(names), seed))
    scores, misfit, scarcity, rows, degraded = map(np.concatenate, zip(*parts, strict=True))
    truth, intact = given[rows], np.flatnonzero(~degraded)
    batches = _pooled(batch_codes[rows[intact]])
    typical, spread = _novelty_scale(misfit[intact], batches, _batch_weights(batches))
    right, weights = scores.argmax(axis=1) == truth, np.zeros(len(given))
    weights[rows[intact]] = _cell_weights(right[intact], batches, _batch_weights(batches))
    weight = _fit_temperature(scores[intact], truth[intact], weights[rows[intact]])
    proba, scaled = softmax(weight * scores, axis=1), (misfit - typical) / spread
    terms = confidence_terms(proba, scaled, scarcity, APPLYING)
    shallow = float(np.quantile(-scarcity[intact, 0], FITTING.deep_quantile))
    groups = by_type_and_batch(unit, trusted, batch_codes, seed)
    classifier = Classifier(
        names,
        read.whole,
        read.log_prior,
        read.max_detected,
        weight,
        _fit_confidence(terms, right, weights[rows]),
        typical,
        spread,
        replace(APPLYING, shallow=min(APPLYING.shallow, shallow)),
        0.0,
        np.bincount(trusted[groups.first], group_weights(groups.sizes)),
    )
    return replace(classifier, allowance=_allowance(classifier, logged, folds, batch_codes))
