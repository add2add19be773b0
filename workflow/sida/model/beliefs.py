"""From classifier scores and given labels to the probability of each type for each cell.

A label is right with probability 1 − noise, and otherwise drawn from all labels at random. The
noise rate and the weight of the classifier are those that make the given labels likeliest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sida.core.groups import sum_by_group

CALIBRATION_CELLS = 20_000
ROUNDS = 3
PRIOR_CELLS = 5.0
"""Each batch's shares of types are shrunk to the overall ones by this many cells."""
LEAST_CELLS = 0.05
"""Added to every count, so that no type is ruled out of a batch."""
NOISE_RANGE = (0.005, 0.99)
WEIGHT_RANGE = (0.0, 5.0)
START_WEIGHT, START_NOISE = 0.3, 0.1


@dataclass(frozen=True, eq=False)
class Beliefs:
    predicted: np.ndarray
    """Cells × types, from expression and the batch's make-up, without the cell's own label."""
    posterior: np.ndarray
    """The same, after seeing the cell's own label."""


def skill(scores: np.ndarray, types: np.ndarray) -> float:
    """Cohen's kappa between the given types and the best scores."""
    given, guessed = types[types >= 0], scores[types >= 0].argmax(axis=1)
    count = scores.shape[1]
    chance = np.bincount(given, minlength=count) @ np.bincount(guessed, minlength=count)
    chance = chance / len(given) ** 2
    return float(((given == guessed).mean() - chance) / (1 - chance)) if chance < 1 else 0.0


def _fit(
    scores: np.ndarray, log_prior: np.ndarray, allowed: np.ndarray, chance: np.ndarray
) -> tuple[float, float]:
    """The maximum-likelihood weight of the scores, and noise rate."""

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weight, noise = parameters
        predicted = softmax(weight * scores + log_prior, axis=1)
        agreement = (predicted * allowed).sum(axis=1)
        likelihood = (1 - noise) * agreement + noise * chance
        slope = predicted * (allowed - agreement[:, None]) * ((1 - noise) / likelihood)[:, None]
        gradient = np.array([(scores * slope).sum(), ((chance - agreement) / likelihood).sum()])
        return -np.log(likelihood).mean(), -gradient / len(chance)

    best = minimize(loss, [START_WEIGHT, START_NOISE], jac=True, bounds=[WEIGHT_RANGE, NOISE_RANGE])
    return float(best.x[0]), float(best.x[1])


def weigh(
    scores: np.ndarray,
    label_codes: np.ndarray,
    allowed: np.ndarray,
    batch_codes: np.ndarray,
    seed: int,
) -> Beliefs:
    """Combine held-out scores with labels. `allowed` says which types each label can stand for."""
    labelled = np.flatnonzero(label_codes >= 0)
    codes = label_codes[labelled]
    chance = (np.bincount(codes) / len(codes))[codes].astype(np.float32)
    sample = np.random.default_rng(seed).permutation(len(labelled))[:CALIBRATION_CELLS]
    sampled_scores = scores[labelled[sample]].astype(np.float64)
    batch_count = batch_codes.max() + 1
    spread_labels = (allowed / allowed.sum(axis=1, keepdims=True)).astype(np.float32)
    counts = sum_by_group(spread_labels[codes], batch_codes[labelled], batch_count)
    overall = counts.sum(axis=0) / len(codes)
    for _ in range(ROUNDS):
        log_prior = np.log(counts + PRIOR_CELLS * overall + LEAST_CELLS)[batch_codes]
        weight, noise = _fit(
            sampled_scores, log_prior[labelled[sample]], allowed[codes[sample]], chance[sample]
        )
        predicted = softmax(weight * scores + log_prior, axis=1)
        posterior = predicted.copy()
        posterior[labelled] *= np.float32(1 - noise) * allowed[codes] + noise * chance[:, None]
        posterior /= posterior.sum(axis=1, keepdims=True)
        counts = sum_by_group(posterior, batch_codes, batch_count)
    return Beliefs(predicted, posterior)


def believe_labels(beliefs: Beliefs, label_codes: np.ndarray, allowed: np.ndarray) -> Beliefs:
    """The same beliefs, had no label been open to doubt."""
    possible = np.where(label_codes[:, None] >= 0, allowed[label_codes], True)
    posterior = (beliefs.predicted + np.finfo(np.float32).tiny) * possible
    return Beliefs(beliefs.predicted, posterior / posterior.sum(axis=1, keepdims=True))
