"""Negative binomial regression of many features at once. Counts are samples × features."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pydeseq2.default_inference import DefaultInference
from scipy import stats
from scipy.special import gammaln

from sida.core.design import TINY
from sida.core.parallel import THREADS, each

RIDGE, TOLERANCE, MOST_ROUNDS = 1e-6, 1e-7, 100
GOLDEN, SECTIONS = (5**0.5 - 1) / 2, 20
BLOCK = 200_000
"""The features of a block hold about this many copies of the model's entries."""


def _blockwise(
    work: Callable[..., Any], model: np.ndarray, *arrays: np.ndarray
) -> list[np.ndarray]:
    """Each of `work`'s results, over blocks of the arrays' last axis."""
    count, step = arrays[0].shape[-1], max(1, BLOCK // model.size)
    blocks = ([array[..., at : at + step] for array in arrays] for at in range(0, count, step))
    done = each(lambda block: work(*block), blocks, THREADS.get())
    return [np.concatenate(parts, axis=-1) for parts in zip(*done, strict=True)]


def _information(model: np.ndarray, means: np.ndarray, dispersions: np.ndarray) -> np.ndarray:
    weights = (means / (1 + dispersions * means)).T
    return weights[:, None] * model.T @ model + RIDGE * np.eye(model.shape[1])


def misfit(counts: np.ndarray, means: np.ndarray, dispersions: np.ndarray) -> np.ndarray:
    """The part of the negative log likelihood that depends on the means."""
    spread = np.log1p(dispersions * means)
    return ((counts + 1 / dispersions) * spread - counts * np.log(means + TINY)).sum(axis=0)


def fit(
    counts: np.ndarray, sizes: np.ndarray, model: np.ndarray, dispersions: np.ndarray, least: float
) -> list[np.ndarray]:
    """Coefficients × features, the means, the leverages, and the coefficients' variances.

    By reweighted least squares. As in DESeq2, a mean counts as at least `least` meanwhile.
    """
    offsets = np.log(sizes)[:, None]

    def block(counts: np.ndarray, dispersions: np.ndarray) -> tuple[np.ndarray, ...]:
        found = np.linalg.lstsq(model, np.log(counts + 0.1) - offsets)[0]
        steps, before = np.ones(counts.shape[1]), np.full(counts.shape[1], np.inf)
        for _ in range(MOST_ROUNDS):
            if not len(left := np.flatnonzero(steps)):
                break
            own, spread = counts[:, left], dispersions[left]
            means = np.exp(model @ found[:, left] + offsets).clip(least)
            gain = before[left] - (now := misfit(own, means, spread))
            # A step that overshoots is halved, and none changes a coefficient by more than 2.
            steps[left] *= np.where(gain < 0, 0.5, 1) * (abs(gain) > TOLERANCE)
            before[left] = now
            working = (means * (np.log(means) - offsets) + own - means) / (1 + spread * means)
            target = np.linalg.solve(
                _information(model, means, spread), (working.T @ model)[..., None]
            )
            move = target[..., 0].T - found[:, left]
            found[:, left] += steps[left] * move / (abs(move).max(axis=0) / 2).clip(1)
        means = np.exp(model @ found + offsets)
        inverse = np.linalg.inv(_information(model, held := means.clip(least), dispersions))
        leverages = (model @ inverse * model).sum(axis=2).T * held / (1 + dispersions * held)
        return found, means, leverages, np.einsum("fcc->cf", inverse)

    return _blockwise(block, model, counts, dispersions)


def dispersions_of(
    counts: np.ndarray,
    means: np.ndarray,
    model: np.ndarray,
    bounds: tuple[float, float],
    usual: np.ndarray,
    prior_variance: float = np.inf,
) -> np.ndarray:
    """The likeliest by Cox and Reid's adjustment, with a log-normal prior. By golden section."""

    def block(counts: np.ndarray, means: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray]:
        def loss(logs: np.ndarray) -> np.ndarray:
            own = np.exp(logs)
            shape = (gammaln(1 / own) - gammaln(counts + 1 / own) - counts * logs).sum(axis=0)
            penalty = np.linalg.slogdet(_information(model, means, own))[1]
            penalty += np.square(logs - np.log(usual)) / prior_variance
            return misfit(counts, means, own) + shape + penalty / 2

        near, far = (np.full(len(usual), np.log(bound)) for bound in bounds)
        least = loss(best := far + GOLDEN * (near - far))
        for _ in range(SECTIONS):
            better = (now := loss(trial := near + GOLDEN * (far - near))) < least
            near, far = np.where(better, best, trial), np.where(better, far, near)
            best, least = np.where(better, trial, best), np.minimum(now, least)
        return (np.exp(best),)

    return _blockwise(block, model, counts, means, usual)[0]


class Vectorised(DefaultInference):
    """PyDESeq2's routines, which it would otherwise run gene by gene."""

    def lin_reg_mu(self, counts: Any, size_factors: Any, design_matrix: Any, min_mu: float) -> Any:
        found = np.linalg.lstsq(design_matrix, counts / size_factors[:, None])[0]
        return (size_factors[:, None] * (design_matrix @ found)).clip(min_mu)

    def irls(self, counts: Any, size_factors: Any, design_matrix: Any, **given: Any) -> Any:
        found, *rest = fit(counts, size_factors, design_matrix, given["disp"], given["min_mu"])
        return found.T, *rest[:2], np.isfinite(found).all(axis=0)

    def alpha_mle(self, counts: Any, design_matrix: Any, mu: Any, **given: Any) -> Any:
        bounds = given["min_disp"], given["max_disp"]
        prior = given["alpha_hat"], given.get("prior_disp_var", np.inf)
        return (found := dispersions_of(counts, mu, design_matrix, bounds, *prior)), found > 0


def f_test(
    counts: np.ndarray,
    sizes: np.ndarray,
    model: np.ndarray,
    dispersions: np.ndarray,
    least_mean: float,
    prior_freedom: float,
    least_variance: float = TINY,
) -> pd.DataFrame:
    """A quasi-likelihood test of `model`'s second column.

    The likelihood ratio is divided by the Pearson variance of the residuals: the mean over all
    features, raised for one whose own is larger.
    """
    found, means, _, variances = fit(counts, sizes, model, dispersions, least_mean)
    null = fit(counts, sizes, np.delete(model, 1, axis=1), dispersions, least_mean)[1]
    ratios = 2 * (misfit(counts, null, dispersions) - misfit(counts, means, dispersions))
    freedom = (residual := len(model) - model.shape[1]) + prior_freedom
    pearson = np.square(counts - means) / (means + dispersions * means**2 + TINY)
    pearson = pearson.sum(axis=0) / residual
    usual = max(pearson.mean(), least_variance)
    scales = usual + (pearson - usual).clip(0) * residual / freedom
    columns = {
        "log2_fold_change": found[1] / np.log(2),
        "standard_error": np.sqrt(variances[1] * scales) / np.log(2),
        "p_value": stats.f.sf(ratios / scales, 1, freedom),
    }
    return pd.DataFrame(columns)


def with_adjusted(table: pd.DataFrame) -> pd.DataFrame:
    """By Benjamini and Hochberg, among the rows that have a p value."""
    judged = table.reindex(columns=["p_value"])["p_value"].dropna()
    adjusted = pd.Series(stats.false_discovery_control(judged), judged.index)
    return table.assign(adjusted_p_value=adjusted)
