"""Each batch as an annotator with its own confusion matrix (Dawid and Skene 1979).

P(label g | type t) = (1 − ε) A[g, t] + ε f[g], where f is the label's share of its batch and ε is
the batch's noise rate. A type that the batch has a label for goes to that label. Any other type may
go to any label, as EM finds.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sida.core.groups import sum_by_group
from sida.model.constants import FITTING

ROUNDS, FOLLOWING_ROUNDS, STEPS, NOISE_ROUNDS = 3, 2, 3, 10
LEAST_CELLS = 0.05
"""Added to every count, so that no type is ruled out of a batch."""
WEIGHT_RANGE, NOISE_RANGE = (0.0, 5.0), (0.005, 0.99)
START = (0.3, 0.1)
TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Posterior:
    predicted: np.ndarray
    """Cells × types, from expression and the batch's composition, without the cell's own label."""
    given_label: np.ndarray
    """The same, after seeing the cell's own label."""
    stands_for: np.ndarray
    """Groups × types: the cells that are there by the label's meaning, and not by noise."""
    weight: float
    noise: float
    shares: np.ndarray
    """Of the types, among all labelled cells."""


def believed(posterior: Posterior, groups: np.ndarray, claims: np.ndarray) -> Posterior:
    """With every label taken at its word."""
    possible = np.vstack([claims, np.ones(claims.shape[1], dtype=bool)])[groups]
    chances = (posterior.predicted + np.finfo(np.float32).tiny) * possible
    return replace(posterior, given_label=_normalised(chances))


def _normalised(chances: np.ndarray) -> np.ndarray:
    return chances / (chances @ np.ones(chances.shape[1], dtype=chances.dtype))[:, None]


def _calibrate(
    scores: np.ndarray, log_prior: np.ndarray, meant: np.ndarray, chance: np.ndarray
) -> tuple[float, float]:
    """The weight of the scores, and the noise rate ε, that make the given labels likeliest."""

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weight, noise = parameters
        predicted = softmax(weight * scores + log_prior, axis=1)
        agreement = (predicted * meant).sum(axis=1)
        likelihood = (1 - noise) * agreement + noise * chance
        slope = predicted * (meant - agreement[:, None]) * ((1 - noise) / likelihood)[:, None]
        gradient = np.array([(scores * slope).sum(), ((chance - agreement) / likelihood).sum()])
        return -np.log(likelihood).mean(), -gradient / len(chance)

    best = minimize(loss, START, jac=True, bounds=[WEIGHT_RANGE, NOISE_RANGE])
    return float(best.x[0]), float(best.x[1])


def _noise_by_batch(
    predicted: np.ndarray,
    groups: np.ndarray,
    batches: np.ndarray,
    meant: np.ndarray,
    chance: np.ndarray,
    overall: float,
) -> np.ndarray:
    """By EM, with each batch's rate shrunk to the overall one."""
    agreement, own = np.einsum("ij,ij->i", predicted, meant[groups]), batches[groups]
    prior, sizes, chance = FITTING.noise_prior_cells, np.bincount(own), chance[groups]
    rates = np.full(len(sizes), max(overall, START[1]))
    for _ in range(NOISE_ROUNDS):
        random = rates[own] * chance
        noisy = np.bincount(own, random / (random + (1 - rates[own]) * agreement))
        rates = np.clip((noisy + prior * overall) / (sizes + prior), *NOISE_RANGE)
    return rates.astype(np.float32)


def infer(
    groups: np.ndarray,
    batch_codes: np.ndarray,
    claims: np.ndarray,
    seed: int,
    scores: np.ndarray,
    candidates: np.ndarray,
    like: Posterior | None = None,
) -> Posterior:
    """Combine held-out scores with labels. `groups` is each cell's (batch, label), or -1.

    `claims` and `candidates` are groups × types: what a label is matched to, and what else it may
    turn out to hold. A candidate stays only while it holds enough of the group's cells. What all
    batches share is taken from `like`, if that is given.
    """
    labelled = np.flatnonzero(groups >= 0)
    codes, batch_count = groups[labelled], batch_codes.max() + 1
    sizes, batches = np.bincount(codes), np.zeros(len(claims), dtype=int)
    batches[codes] = batch_codes[labelled]
    chance = (sizes / np.bincount(batches, sizes)[batches]).astype(np.float32)
    sample = labelled[np.random.default_rng(seed).permutation(len(codes))]
    sample = sample[: FITTING.calibration_cells]
    enough = np.maximum(FITTING.least_lump * sizes, FITTING.evidence_cells)[:, None]

    pairs = codes * claims.shape[1] + scores[labelled].argmax(axis=1)
    votes = np.bincount(pairs, minlength=claims.size).reshape(claims.shape)
    stands_for = claims * (sizes / claims.sum(axis=1))[:, None] + candidates * votes
    counts = sum_by_group(stands_for, batches, batch_count)
    overall = like.shares if like else counts.sum(axis=0) / counts.sum()
    weight, noise = (like.weight, like.noise) if like else START
    evidence = np.exp(weight * scores)
    for step in range((FOLLOWING_ROUNDS if like else ROUNDS) * STEPS):
        stands_for = np.where(claims, stands_for + TINY, stands_for * (stands_for >= enough))
        meant = stands_for / (sum_by_group(stands_for, batches, batch_count)[batches] + TINY**2)
        meant = meant.astype(np.float32)
        prior = (counts + FITTING.composition_prior_cells * overall + LEAST_CELLS).astype("f4")
        if step % STEPS == 0 and not like:
            drawn, log_prior = groups[sample], np.log(prior)[batch_codes[sample]]
            weight, noise = _calibrate(
                scores[sample].astype(np.float64), log_prior, meant[drawn], chance[drawn]
            )
            evidence = np.exp(weight * scores)
        predicted = _normalised(evidence * prior[batch_codes])
        rates = _noise_by_batch(predicted[labelled], codes, batches, meant, chance, noise)
        rate = rates[batches, None]
        likelihood = (1 - rate) * meant + rate * chance[:, None]
        unlabelled = np.ones((1, claims.shape[1]), dtype=np.float32)
        posterior = _normalised(predicted * np.vstack([likelihood, unlabelled])[groups])
        counts = sum_by_group(posterior, batch_codes, batch_count)
        joint = sum_by_group(posterior, groups + 1, len(claims) + 1)[1:]
        stands_for = joint * (1 - rate) * meant / likelihood
    return Posterior(predicted, posterior, stands_for, weight, noise, overall)
