"""Each cell's type, confidence and novelty, from that cell alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from sida.model.constants import Applying
from sida.model.discriminant import Discriminant
from sida.model.features import unit_rows
from sida.model.reference.novelty import misfit

UNKNOWN = "unknown"
NOVELTY_LIMIT = 1.0
"""A cell above this is unknown. A typical known cell of a new batch is at 0."""
TINY = 1e-9


class Evidence(NamedTuple):
    """What the discriminant says of some cells, before calibration."""

    scores: np.ndarray
    misfit: np.ndarray
    products: np.ndarray
    """Cells × types, linear in the profile, on the scale that all genes would give."""


class Prediction(NamedTuple):
    probabilities: np.ndarray
    confidence: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True, eq=False)
class Scorer:
    """A discriminant, set up for cells that have some of its genes."""

    whole: Discriminant
    log_prior: np.ndarray
    max_detected: np.ndarray
    """For each type, the number of detected genes past which its match gets no stronger."""
    found: np.ndarray | slice
    constants: Applying

    @cached_property
    def part(self) -> Discriminant:
        return self.whole.restricted(self.found)

    def __call__(self, logged: np.ndarray) -> Evidence:
        share = (self.part.mean_square + TINY) / (self.whole.mean_square + TINY)
        information = (np.trace(self.part.gram) + TINY) / (np.trace(self.whole.gram) + TINY)
        profiles = unit_rows(logged) * share**0.5
        scores = self.part.scores(profiles, self.constants.scale_precision) + self.log_prior
        products = self.part.products(profiles)
        detected = np.count_nonzero(logged, axis=1) / share
        detected = np.minimum(detected, self.max_detected[scores.argmax(axis=1)])
        misfits = misfit(self.part.gram, products, detected, information, self.constants)
        return Evidence(scores, misfits, (products / information).astype(np.float32))


def confidence_terms(
    proba: np.ndarray, scaled_misfit: np.ndarray, constants: Applying
) -> np.ndarray:
    """Each cell's log odds for its best type, its misfit, a constant, and that type."""
    top = np.clip(proba.max(axis=1), constants.least_error, 1 - constants.least_error)
    is_best = proba.argmax(axis=1)[:, None] == np.arange(proba.shape[1])
    terms = [np.log(top / (1 - top)), scaled_misfit, np.ones(len(top))]
    return np.column_stack([*terms, constants.type_term * is_best])


@dataclass(frozen=True, eq=False)
class Classifier:
    type_names: Annotated[np.ndarray, "types"]
    discriminant: Discriminant
    log_prior: Annotated[np.ndarray, "types"]
    max_detected: Annotated[np.ndarray, "types"]
    weight: float
    """The inverse temperature of the scores."""
    confidence_weights: Annotated[np.ndarray, "terms"]
    typical: Annotated[np.ndarray, "fits"]
    """The median misfit of known types in a new batch."""
    spread: Annotated[np.ndarray, "fits"]
    """novelty = (misfit − typical) / spread, so that 1 is a high quantile of those cells."""
    constants: Applying

    def scorer(self, found: np.ndarray | slice = slice(None)) -> Scorer:
        return Scorer(self.discriminant, self.log_prior, self.max_detected, found, self.constants)

    def predict(self, evidence: Evidence) -> Prediction:
        proba = softmax(self.weight * evidence.scores, axis=1)
        scaled = (evidence.misfit - self.typical) / self.spread
        log_odds = confidence_terms(proba, scaled, self.constants) @ self.confidence_weights
        confidence = expit(log_odds)
        novelty = np.minimum(scaled[:, 0], np.maximum(scaled[:, 1], self.constants.blend_novelty))
        return Prediction(proba, confidence.astype(np.float32), novelty.astype(np.float32))
