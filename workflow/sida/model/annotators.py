"""Each study as an annotator with its own confusion matrix (Dawid and Skene 1979), by EM.

P(label g | type t) = (1 − ε) A[g, t] + ε f[g], where f is the label's share of its study and ε is
the study's rate of random errors. Noise, a lump, a swap, a coarse label and a missing one are all
cases of this.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from sida.core.groups import capped_sample, sum_by_group
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant
from sida.model.linalg import TINY, normalised

LOG_WEIGHTS, LOG_TOLERANCE = (-1.5, 1.0), 0.01
"""Of ln β. Any lower, and a high temperature could stand in for random errors."""


class Labels(NamedTuple):
    least_shares: np.ndarray
    """Groups × types, from `Groups.least_shares`."""
    studies: np.ndarray
    """Each group's."""
    doubt: np.ndarray | bool
    """Groups × types: whether a cell of the type can have got the label by a slip."""


class Posterior(NamedTuple):
    predicted: np.ndarray
    """Cells × types, from expression and the batch's make-up, without the cell's own label."""
    given_label: np.ndarray
    weight: float
    """The inverse temperature of the scores."""


def _error_rates(
    right: np.ndarray, chance: np.ndarray, studies: np.ndarray, count: int, constants: Constants
) -> np.ndarray:
    """Each study's ε, from the probability of each cell's label if it is right, and by chance."""
    cells, prior = np.bincount(studies, minlength=count), constants.half_weight_cells
    rates = np.full(count, constants.noise_rate**0.5)
    for _ in range(constants.alignment_rounds):
        wrong = rates[studies] * chance
        wrong = np.bincount(studies, wrong / (wrong + (1 - rates[studies]) * right + TINY), count)
        rates = (wrong + prior * constants.noise_rate) / (cells + prior)
    return rates


def annotate(
    scores: np.ndarray,
    groups: np.ndarray,
    batches: np.ndarray,
    labels: Labels,
    constants: Constants,
    weight: float | Discriminant,
) -> Posterior:
    """From cells × types scores and each cell's group, or -1.

    The scores are tempered for `weight`. Or that is their model, and the weight is to be fitted.
    """
    model, beta = (weight, 1.0) if isinstance(weight, Discriminant) else (None, weight)
    rows, (least, studies, doubt) = np.flatnonzero(groups >= 0), labels
    own, count, meant = groups[rows], studies.max(initial=0) + 1, least == 0
    sizes = np.bincount(own, minlength=len(studies))
    # At most a half, or chance would explain a study of one sorted type as well as expression does.
    chance = sizes / np.maximum(np.bincount(studies, sizes, count)[studies], 2 * sizes + TINY)
    enough = np.maximum(least * np.maximum(sizes, 1)[:, None], constants.enough_cells)
    some = rows[
        capped_sample(studies[own], constants.covariance_cells // 2, np.random.default_rng(0))
    ]

    def predict(beta: float, cells: np.ndarray | slice) -> np.ndarray:
        own = model.tempered(scores[cells], beta, constants.drift) if model else scores[cells]
        return normalised(np.exp(np.float32(beta) * own) * prior[batches[cells]])

    def explain(predicted: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The studies' error rates, and under them the probability of these cells' labels."""
        right = np.einsum("ij,ij->i", predicted, confusion[codes])
        rates = _error_rates(right, chance[codes], studies[codes], count, constants)
        return rates, right + rates[studies[codes]] * (chance[codes] - right)

    def loss(log_weight: float) -> float:
        return -np.log(explain(predict(np.exp(log_weight), some), groups[some])[1] + TINY).sum()

    # The expected cells of each type under each label, random errors aside
    pairs = own * scores.shape[1] + scores[rows].argmax(axis=1)
    counts = np.bincount(pairs, minlength=least.size).reshape(least.shape) + normalised(1.0 * meant)
    overall = normalised(np.where(meant, counts, 0).sum(axis=0) + 1, axis=0)
    prior = np.tile(overall**constants.prior_power, (batches.max() + 1, 1)).astype(np.float32)
    for step in range(constants.em_rounds):
        counts = np.where(meant, counts + TINY, counts * (counts >= enough))
        confusion = (counts / (sum_by_group(counts, studies, count)[studies] + TINY**2)).astype(
            "f4"
        )
        if len(rows) and model and not step % 2:
            beta = float(
                np.exp(
                    minimize_scalar(loss, bounds=LOG_WEIGHTS, options={"xatol": LOG_TOLERANCE}).x
                )
            )
        predicted = predict(beta, slice(None)) + np.float32(TINY**2)
        rates = doubt * explain(predicted[rows], own)[0][studies, None]
        right = (1 - rates) * confusion
        likelihood = np.vstack([right + rates * chance[:, None], np.ones(len(overall))]).astype(
            "f4"
        )
        posterior = normalised(predicted * likelihood[groups])
        counts = (
            sum_by_group(posterior[rows], own, len(studies)) * right / (likelihood[:-1] + TINY**2)
        )
        cells = sum_by_group(posterior, batches, len(prior)) + constants.enough_cells * overall
        prior = (cells**constants.prior_power).astype(np.float32)
    return Posterior(predicted, posterior, beta)
