"""Each cell's type, confidence and novelty, from that cell alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from sida.model.discriminant import Discriminant
from sida.model.features import unit_rows
from sida.model.reference.novelty import strangeness

UNKNOWN = "unknown"
NOVELTY_LIMIT = 1.0
"""A cell above this is unknown. A typical known cell of a new batch is at 0."""
BLEND_NOVELTY = 0.9
"""The most novelty that a cell can have if two known types explain it."""
SUREST = 1e-4
TYPE_TERM = 0.3
"""Small, so that the calibration shrinks a type's own term more than the others."""
TINY = 1e-9


class Evidence(NamedTuple):
    """What the discriminant says of some cells, before calibration."""

    scores: np.ndarray
    strangeness: np.ndarray


class Verdict(NamedTuple):
    probabilities: np.ndarray
    confidence: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True, eq=False)
class Reader:
    """A discriminant, set up for cells that have some of its genes."""

    whole: Discriminant
    log_prior: np.ndarray
    deep: np.ndarray
    """For each type, the number of detected genes past which its match gets no stronger."""
    found: np.ndarray | slice

    @cached_property
    def part(self) -> Discriminant:
        return self.whole.restricted(self.found)

    def __call__(self, logged: np.ndarray) -> Evidence:
        share = (self.part.mean_square + TINY) / (self.whole.mean_square + TINY)
        information = (np.trace(self.part.gram) + TINY) / (np.trace(self.whole.gram) + TINY)
        profiles = unit_rows(logged) * share**0.5
        scores, products = self.part.scores(profiles) + self.log_prior, self.part.products(profiles)
        detected = np.count_nonzero(logged, axis=1) / share
        detected = np.minimum(detected, self.deep[scores.argmax(axis=1)])
        return Evidence(scores, strangeness(self.part.gram, products, detected, information))


def probabilities(scores: np.ndarray, weight: float) -> np.ndarray:
    odds = np.exp(weight * (scores - scores.max(axis=1, keepdims=True)))
    return odds / odds.sum(axis=1, keepdims=True)


def confidence_terms(chances: np.ndarray, scaled_strangeness: np.ndarray) -> np.ndarray:
    """Each cell's log odds for its best type, its strangeness, a constant, and that type."""
    top = np.clip(chances.max(axis=1), SUREST, 1 - SUREST)
    is_best = chances.argmax(axis=1)[:, None] == np.arange(chances.shape[1])
    terms = [np.log(top / (1 - top)), scaled_strangeness, np.ones(len(top)), TYPE_TERM * is_best]
    return np.column_stack(terms)


@dataclass(frozen=True, eq=False)
class Labeller:
    type_names: Annotated[np.ndarray, "types"]
    discriminant: Discriminant
    log_prior: Annotated[np.ndarray, "types"]
    deep: Annotated[np.ndarray, "types"]
    weight: float
    """The inverse temperature of the scores."""
    confidence_weights: Annotated[np.ndarray, "terms"]
    typical: Annotated[np.ndarray, "fits"]
    """The median strangeness of known types in a new batch."""
    spread: Annotated[np.ndarray, "fits"]
    """From there to the strangeness that few of them pass."""

    def reader(self, found: np.ndarray | slice = slice(None)) -> Reader:
        return Reader(self.discriminant, self.log_prior, self.deep, found)

    def judge(self, evidence: Evidence) -> Verdict:
        chances = probabilities(evidence.scores, self.weight)
        scaled = (evidence.strangeness - self.typical) / self.spread
        log_odds = confidence_terms(chances, scaled) @ self.confidence_weights
        confidence = (1 + np.tanh(log_odds / 2)) / 2
        novelty = np.minimum(scaled[:, 0], np.maximum(scaled[:, 1], BLEND_NOVELTY))
        return Verdict(chances, confidence.astype(np.float32), novelty.astype(np.float32))
