"""Fitting the labeller, and calibrating it on batches that it was fitted without."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit

from sida.core.groups import capped_sample, rows_by_group
from sida.model.features import chunks, profiles
from sida.model.reference.labeller import (
    Labeller,
    Reader,
    confidence_terms,
    probabilities,
)
from sida.model.training import RARE_CELLS, train

FOLDS = 5
CELLS_PER_FOLD = 4_000
HALF_VOICE_CELLS = 200
"""A held-out batch of this size has half the say of a very large one."""
PRIOR_POWER = 0.5
"""A query's shares of types are expected between the reference's (1) and equal shares (0)."""
DEEP_QUANTILE = 0.9
WEIGHT_RANGE = (0.01, 1.0)
LEAST_CHANCE = 1e-3
"""Limits the pull of a wrong label on the temperature."""
KNOWN_QUANTILES = (0.985, 0.9)
"""Where the limits lie among known cells of a typical new batch, for one type and for a blend."""
LEAST_SPREAD = 0.2
LEAST_ERROR = 0.02


class HeldOut(NamedTuple):
    scores: np.ndarray
    strangeness: np.ndarray
    rows: np.ndarray


def _reader(
    logged: sparse.csr_matrix, types: np.ndarray, batch_codes: np.ndarray, seed: int
) -> Reader:
    model = train(lambda rows: profiles(logged[rows]), types, batch_codes, seed)
    log_prior = PRIOR_POWER * np.log(np.bincount(types[types >= 0]), dtype=np.float32)
    detected = np.diff(logged.indptr)[types >= 0]
    deep = [np.quantile(detected[rows], DEEP_QUANTILE) for rows in rows_by_group(types[types >= 0])]
    return Reader(model, log_prior, np.array(deep), slice(None))


def _splits(types: np.ndarray, batch_codes: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Folds of whole batches, and then, for where those share no types, folds of random cells."""
    sizes = np.bincount(batch_codes, types >= 0)
    yield (np.argsort(np.argsort(-sizes, kind="stable")) % FOLDS)[batch_codes]
    yield np.random.default_rng(seed).permutation(len(types)) % FOLDS


def _held_out(
    logged: sparse.csr_matrix,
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
        taught = np.flatnonzero(sizes >= RARE_CELLS)
        rows = np.flatnonzero((folds == fold) & np.isin(given, taught))
        if len(taught) < min(2, count) or not len(rows):
            continue
        rows = rows[capped_sample(batch_codes[rows], CELLS_PER_FOLD, np.random.default_rng(seed))]
        teaching = (folds != fold) & np.isin(trusted, taught)
        codes = np.where(teaching, np.searchsorted(taught, trusted), -1)
        read = _reader(logged, codes, batch_codes, seed)
        for chunk in chunks(len(rows)):
            evidence = read(logged[rows[chunk]].toarray())
            scores = np.full((len(evidence.scores), count), -np.inf)
            scores[:, taught] = evidence.scores
            yield HeldOut(scores, evidence.strangeness, rows[chunk])


def _typical(values: np.ndarray, voices: np.ndarray) -> float:
    """The weighted median, interpolated."""
    order = np.argsort(values)
    middles = np.cumsum(voices[order]) - voices[order] / 2
    return float(np.interp(voices.sum() / 2, middles, values[order]))


def _novelty_scale(
    strangeness: np.ndarray, batches: list[np.ndarray], voices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Taken from the typical batch: one of another species would put the limit out of reach."""

    def quantile(column: np.ndarray, level: float) -> float:
        return _typical(np.array([np.quantile(column[rows], level) for rows in batches]), voices)

    middles = np.array([quantile(column, 0.5) for column in strangeness.T])
    limits = np.array(list(map(quantile, strangeness.T, KNOWN_QUANTILES)))
    return middles, np.maximum(limits - middles, LEAST_SPREAD)


def _cell_voices(right: np.ndarray, batches: list[np.ndarray], voices: np.ndarray) -> np.ndarray:
    """A batch that fares far worse than the typical one has less say."""
    errors = np.array([1 - right[rows].mean() for rows in batches]) + LEAST_ERROR
    trusted = voices * np.minimum(1, _typical(errors, voices) / errors)
    weights = np.zeros(len(right))
    for rows, voice in zip(batches, trusted, strict=True):
        weights[rows] = voice / len(rows)
    return weights


def _fit_weight(scores: np.ndarray, truth: np.ndarray, voices: np.ndarray) -> float:
    def loss(weight: float) -> float:
        chances = probabilities(scores, weight)[np.arange(len(truth)), truth]
        return float(-voices @ np.log(chances + LEAST_CHANCE))

    return float(minimize_scalar(loss, bounds=WEIGHT_RANGE).x)


def _fit_confidence(terms: np.ndarray, right: np.ndarray, voices: np.ndarray) -> np.ndarray:
    """A logistic regression, shrunk to the best type's plain probability."""
    plain = np.eye(terms.shape[1])[0]
    signed = terms * np.where(right, 1, -1)[:, None]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, change = signed @ weights, weights - plain
        return (
            change @ change / 2 - voices @ log_expit(margins),
            change - (voices * expit(-margins)) @ signed,
        )

    return minimize(loss, plain, jac=True, method="L-BFGS-B").x


def fit_labeller(
    logged: sparse.csr_matrix,
    names: np.ndarray,
    given: np.ndarray,
    trusted: np.ndarray,
    batch_codes: np.ndarray,
    seed: int,
) -> Labeller:
    """Learn from the `trusted` type codes, and calibrate against all that were `given`.

    Doubted cells count in the calibration: without the hard cases it would be too confident.
    """
    read = _reader(logged, trusted, batch_codes, seed)
    for folds in _splits(trusted, batch_codes, seed):
        if parts := list(_held_out(logged, given, trusted, batch_codes, folds, seed)):
            break
    else:  # too few labels to hold any out
        rows = np.flatnonzero(given >= 0)
        parts = [HeldOut(*read(logged[rows].toarray()), rows)]
    scores, strangeness, rows = map(np.concatenate, zip(*parts, strict=True))
    truth, batches = given[rows], rows_by_group(batch_codes[rows])
    voices = np.array([1 / (1 / len(batch) + 1 / HALF_VOICE_CELLS) for batch in batches])
    typical, spread = _novelty_scale(strangeness, batches, voices)
    right = scores.argmax(axis=1) == truth
    voices = _cell_voices(right, batches, voices)
    weight = _fit_weight(scores, truth, voices)
    terms = confidence_terms(probabilities(scores, weight), (strangeness - typical) / spread)
    confidence = _fit_confidence(terms, right, voices)
    return Labeller(
        names, read.whole, read.log_prior, read.deep, weight, confidence, typical, spread
    )
