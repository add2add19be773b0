"""The SIDA paper's six metrics and their parts. All are scored on the labels given to training.

scikit-learn loads on first use, as the report takes only the metrics' names.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from sida.core.neighbours import nearest_others
from sida.core.sampling import stratified_sample

PURITY_NEIGHBOURS = 50
PURITY = 0.95
PERPLEXITY = 40
KBET_SHARES = (0.05, 0.10, 0.15, 0.20, 0.25)
KBET_FEWEST_CELLS = 40
KBET_MOST_PAIRS = 10_000_000
"""Neighbourhoods grow with the cells, so past this many neighbours in all, fewer are tested."""
ARI_REPEATS = 20


class NotApplicable(Exception):
    """A metric has no meaning on these cells; the message says why."""


@dataclass
class Scored:
    """An embedding with each cell's type and batch as codes from zero."""

    points: np.ndarray
    types: np.ndarray
    batches: np.ndarray

    @cached_property
    def search(self) -> tuple[np.ndarray, np.ndarray]:
        """The shared neighbour search: distances and rows, nearest first, self excluded."""
        return nearest_others(self.points, 3 * PERPLEXITY)

    @cached_property
    def design(self) -> np.ndarray:
        """Cell counts, types × batches."""
        return scipy.stats.contingency.crosstab(self.types, self.batches).count

    @cached_property
    def lisi_weights(self) -> np.ndarray:
        return perplexity_weights(self.search[0], PERPLEXITY)

    def require(self, *, cells: int = 0, types: int = 1, batches: int = 1) -> None:
        found = {"labelled cells": len(self.points), "types": len(set(self.types))}
        found["batches"] = len(set(self.batches))
        for (what, count), fewest in zip(found.items(), (cells, types, batches), strict=True):
            if count < fewest:
                raise NotApplicable(f"needs at least {fewest} {what}, found {count}")

    def common(self) -> np.ndarray:
        """Which cells are of a type that every batch has."""
        self.require(batches=2)
        common = self.design.min(axis=1) > 0
        if not common.any():
            raise NotApplicable("no type occurs in every batch")
        return common[self.types]


def count_codes(codes: np.ndarray, width: int, weights: np.ndarray | None = None) -> np.ndarray:
    """For each row of `codes`, the count or summed weight of each code."""
    flat = (codes + width * np.arange(len(codes))[:, None]).ravel()
    totals = np.bincount(flat, None if weights is None else weights.ravel(), len(codes) * width)
    return totals.reshape(-1, width)


def f1(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def _positive(scored: Scored) -> np.ndarray:
    scored.require(cells=PURITY_NEIGHBOURS + 1)
    around = scored.types[scored.search[1][:, :PURITY_NEIGHBOURS]]
    return (around == scored.types[:, None]).mean(axis=1) >= PURITY


def positive_rate(scored: Scored) -> float:
    return float(_positive(scored).mean())


def true_positive_rate(scored: Scored) -> float:
    """Positive cells whose neighbours' batches are within three deviations of their type's."""
    scored.require(batches=2)
    positive, k = _positive(scored), PURITY_NEIGHBOURS
    shares = (scored.design / scored.design.sum(axis=1, keepdims=True))[scored.types]
    seen = count_codes(scored.batches[scored.search[1][:, :k]], shares.shape[1])
    mixed = (np.abs(seen - k * shares) <= 3 * np.sqrt(k * shares * (1 - shares))).all(axis=1)
    return float((positive & mixed).mean())


def kbet_acceptance(batches: np.ndarray, neighbours: np.ndarray) -> float:
    """The share of the first cells whose neighbourhood, self included, passes χ² against all."""
    shares = np.bincount(batches) / len(batches)
    seen = count_codes(
        np.column_stack([batches[: len(neighbours)], batches[neighbours]]), len(shares)
    )
    expected = (neighbours.shape[1] + 1) * shares
    statistic = ((seen - expected) ** 2 / expected).sum(axis=1)
    return float((scipy.stats.chi2.sf(statistic, len(shares) - 1) >= 0.05).mean())


def kbet(scored: Scored) -> float:
    """On cells drawn so that every batch has the same types, which need a search of their own."""
    rng, drawn = np.random.default_rng(0), []
    for kind in np.unique(scored.types[scored.common()]):
        for batch in range(scored.design.shape[1]):
            rows = np.flatnonzero((scored.types == kind) & (scored.batches == batch))
            drawn.append(rng.choice(rows, scored.design[kind].min(), replace=False))
    rows = np.concatenate(drawn)
    if len(rows) < KBET_FEWEST_CELLS:
        raise NotApplicable(f"only {len(rows)} cells remain once batches have equal types")
    sizes = [round(share * len(rows)) for share in KBET_SHARES]
    tested = KBET_MOST_PAIRS // max(sizes)
    if tested < len(rows):
        rows = rng.permutation(rows)
    _, neighbours = nearest_others(scored.points[rows], max(sizes) - 1, slice(tested))
    rates = [kbet_acceptance(scored.batches[rows], neighbours[:, : k - 1]) for k in sizes]
    return float(np.median(rates))


def perplexity_weights(distances: np.ndarray, perplexity: float) -> np.ndarray:
    """Weights ∝ exp(−β·d) in each row, with β bisected until the row has this perplexity."""
    gaps = distances - distances[:, :1]
    low, high = np.zeros((len(gaps), 1)), np.full((len(gaps), 1), np.inf)
    beta = np.ones_like(low)
    for _ in range(50):
        weights = np.exp(-beta * gaps)
        total = weights.sum(axis=1, keepdims=True)
        weights /= total
        entropy = np.log(total) + beta * (weights * gaps).sum(axis=1, keepdims=True)
        excess = entropy - np.log(perplexity)
        unsettled = np.abs(excess) >= 1e-5
        if not unsettled.any():
            break
        low, high = np.where(excess > 0, beta, low), np.where(excess > 0, high, beta)
        beta = np.where(unsettled, np.where(np.isinf(high), 2 * beta, (low + high) / 2), beta)
    return weights


def lisi(scored: Scored, codes: np.ndarray) -> np.ndarray:
    """Each cell's inverse Simpson index: the effective number of categories around it.

    It equals `harmonypy.compute_lisi`, whose tree search is several times slower on embeddings.
    """
    scored.require(cells=3 * PERPLEXITY + 1)
    shares = count_codes(codes[scored.search[1]], codes.max() + 1, scored.lisi_weights)
    return 1 / (shares**2).sum(axis=1)


def ilisi(scored: Scored) -> float:
    common = scored.common()
    return float(np.median(lisi(scored, scored.batches)[common]))


def clisi(scored: Scored) -> float:
    scored.require(types=2)
    return float(np.median(lisi(scored, scored.types)))


def lisi_f1(scored: Scored) -> float:
    mixed, confused = ilisi(scored), clisi(scored)
    types, batches = scored.design.shape
    return float(f1(max(0, mixed - 1) / (batches - 1), 1 - max(0, confused - 1) / (types - 1)))


def asw(scored: Scored) -> tuple[float, ...]:
    from sklearn.metrics import silhouette_score

    scored.require(types=2, batches=2)
    scored.require(cells=max(scored.design.shape) + 1)
    by_type, by_batch = (
        (silhouette_score(scored.points, codes) + 1) / 2 for codes in (scored.types, scored.batches)
    )
    return f1(by_type, 1 - by_batch), by_type, by_batch


def ari(scored: Scored) -> tuple[float, ...]:
    """Medians over k-means runs on 80% of each type; batches are compared on common types."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    scored.require(types=2)
    common, scores = scored.common(), []
    for seed in range(ARI_REPEATS):
        rows = stratified_sample(scored.types, round(0.8 * len(common)), seed, floor=1)
        means = KMeans(len(scored.design), n_init=1, max_iter=30, random_state=seed)
        clusters, shared = means.fit_predict(scored.points[rows]), common[rows]
        scores.append(
            (
                adjusted_rand_score(scored.types[rows], clusters),
                adjusted_rand_score(scored.batches[rows][shared], clusters[shared]),
            )
        )
    by_type, by_batch = np.clip(np.median(scores, axis=0), 0, 1)
    return f1(by_type, 1 - by_batch), by_type, by_batch
