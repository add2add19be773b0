"""Each cell's type, confidence and novelty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from sida.model.constants import Applying
from sida.model.discriminant import Discriminant
from sida.model.features import unit_rows
from sida.model.reference.novelty import best_fits, misfit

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
    scarcity: np.ndarray
    """Cells × 2: ln of the share of a deep cell's genes, and of the signal, that is at hand."""
    profiles: np.ndarray


class Prediction(NamedTuple):
    probabilities: np.ndarray
    confidence: np.ndarray
    """That the best type is right, if the reference has the cell's type."""
    novelty: np.ndarray
    scaled_misfit: np.ndarray
    known: np.ndarray | float = 1.0
    """That the reference has the cell's type. Once concluded, `confidence` counts it."""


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

    @cached_property
    def information(self) -> float:
        """The share of the model's signal that these genes carry."""
        return float((np.trace(self.part.gram) + TINY) / (np.trace(self.whole.gram) + TINY))

    def __call__(self, logged: np.ndarray) -> Evidence:
        share = (self.part.mean_square + TINY) / (self.whole.mean_square + TINY)
        profiles = unit_rows(logged) * share**0.5
        scores, products = self.part.read(profiles, self.constants.scale_precision)
        scores = scores + self.log_prior
        deep = self.max_detected[scores.argmax(axis=1)]
        detected = np.minimum(np.count_nonzero(logged, axis=1) / share, deep)
        fits = best_fits(self.part.gram, products)
        misfits = misfit(fits, detected, self.information, self.constants)
        scarcity = np.log(np.c_[(detected + 1) / (deep + 1), np.full(len(deep), self.information)])
        products = (products / self.information).astype(np.float32)
        return Evidence(scores, misfits, products, scarcity, profiles)


SCARCITY_TERMS = 4


def confidence_terms(
    proba: np.ndarray, scaled_misfit: np.ndarray, scarcity: np.ndarray, constants: Applying
) -> np.ndarray:
    """Each cell's log odds for its best type, its misfit, a constant, that type, and last the
    scarcity of its evidence, alone and times those odds.
    """
    top = np.clip(proba.max(axis=1), constants.least_error, 1 - constants.least_error)
    is_best = proba.argmax(axis=1)[:, None] == np.arange(proba.shape[1])
    odds = np.log(top / (1 - top))
    terms = [odds, scaled_misfit, np.ones(len(top)), constants.type_term * is_best]
    return np.column_stack([*terms, scarcity, scarcity * odds[:, None]])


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
    allowance: float
    """What is added to the neighbourhoods' limit, where the atlas's own batches need it."""
    support: Annotated[np.ndarray, "types"]
    """The summed weight of the groups that taught each type: about their number."""

    def scorer(self, found: np.ndarray | slice = slice(None)) -> Scorer:
        return Scorer(self.discriminant, self.log_prior, self.max_detected, found, self.constants)

    def conclude(self, found: Prediction, evidence: Evidence) -> Prediction:
        """Allow for depth, and count in `confidence` that the type may be one that is lacking."""
        shallow = np.maximum(-evidence.scarcity[:, 0] - self.constants.shallow, 0)
        # Few counts distort a profile, which is not novelty.
        doubt = 1 + self.constants.shallow_weight * shallow**4
        novelty = np.minimum(found.novelty, found.novelty / doubt)
        slope = self.constants.known_slope
        known = expit(slope * (NOVELTY_LIMIT - novelty)) if slope else 1
        return found._replace(confidence=found.confidence * known, novelty=novelty, known=known)

    def predict(self, evidence: Evidence) -> Prediction:
        """From each cell alone."""
        proba = softmax(self.weight * evidence.scores, axis=1)
        scaled = (evidence.misfit - self.typical) / self.spread
        terms = confidence_terms(proba, scaled, evidence.scarcity, self.constants)
        confidence = expit(terms @ self.confidence_weights)
        novelty = np.minimum(scaled[:, 0], np.maximum(scaled[:, 1], self.constants.blend_novelty))
        return Prediction(proba, confidence.astype(np.float32), novelty.astype(np.float32), scaled)
