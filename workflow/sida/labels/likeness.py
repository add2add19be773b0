"""How alike the labelled groups of two batches are, once the batch effect is set aside."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

MARKERS_PER_GROUP = 30
NOISE_FLOOR = 0.1


@dataclass(frozen=True)
class Profiles:
    """The mean log expression of each group in one batch."""

    means: np.ndarray
    variance: np.ndarray
    """Of each gene, within groups."""
    markers: np.ndarray
    """Columns of the genes that best tell these groups apart."""


def profiles(logged: sparse.csr_matrix, groups: np.ndarray) -> Profiles:
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    averager = sparse.csr_matrix((1 / sizes[codes], (codes, np.arange(len(codes)))))
    means = (averager @ logged).toarray()
    variance = np.maximum((averager @ logged.power(2)).toarray() - means**2, 0).mean(axis=0)
    excess = (means - means.mean(axis=0)) / np.sqrt(variance + NOISE_FLOOR)
    markers = np.unique(np.argsort(-excess, axis=1, kind="stable")[:, :MARKERS_PER_GROUP])
    return Profiles(means, variance, markers)


def likeness(one: Profiles, other: Profiles) -> np.ndarray:
    """The correlation of each group of `one` with each of `other`, over their marker genes.

    Each batch is first centred on all its groups. Batches that hold different types have different
    centres, so they are then centred again on the groups that chose each other.
    """
    genes = np.union1d(one.markers, other.markers)
    spread = np.sqrt((one.variance + other.variance)[genes] / 2 + NOISE_FLOOR)
    left, right = one.means[:, genes] / spread, other.means[:, genes] / spread
    scores = _correlations(left - left.mean(axis=0), right - right.mean(axis=0))
    rows, columns = mutual_best(scores)
    if len(rows) < 3:
        return scores
    return _correlations(left - left[rows].mean(axis=0), right - right[columns].mean(axis=0))


def mutual_best(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns = scores.argmax(axis=1)
    rows = np.flatnonzero(scores.argmax(axis=0)[columns] == np.arange(len(scores)))
    return rows, columns[rows]


def _correlations(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    def unit(rows: np.ndarray) -> np.ndarray:
        centred = rows - rows.mean(axis=1, keepdims=True)
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)

    return unit(left) @ unit(right).T
