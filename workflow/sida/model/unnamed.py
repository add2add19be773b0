"""Finding, among unlabelled cells, the populations that no label names."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances

from sida.core.groups import rows_by_group
from sida.model.constants import FITTING
from sida.model.similarity import ROUNDS, Centroids, batch_shift, compare

CLUSTERING_ROUNDS = 5


def kmeans(points: np.ndarray, count: int, seed: int, weights: np.ndarray | None = None) -> KMeans:
    """A quick clustering of a sample."""
    rows = np.random.default_rng(seed).permutation(len(points))[: FITTING.clustering_cells]
    count = min(count, len(np.unique(points[rows, 0])))
    clusters = KMeans(count, n_init=1, max_iter=CLUSTERING_ROUNDS, random_state=seed)
    return clusters.fit(points[rows], sample_weight=None if weights is None else weights[rows])


def clusters_by_batch(
    points: np.ndarray, batch_codes: np.ndarray, unlabelled: np.ndarray, seed: int
) -> np.ndarray:
    """Each unlabelled cell's cluster, or -1. No cluster spans two batches."""
    clusters, cells = np.full(len(points), -1), np.flatnonzero(unlabelled)
    count = 0
    for rows in (cells[rows] for rows in rows_by_group(batch_codes[cells])):
        if len(rows) >= FITTING.evidence_cells:
            wanted = min(1 + len(rows) // FITTING.cells_per_cluster, FITTING.most_clusters)
            found = kmeans(points[rows], wanted, seed).predict(points[rows])
            clusters[rows] = count + np.unique(found, return_inverse=True)[1]
            count = clusters[rows].max() + 1
    return clusters


def unnamed_types(
    clusters: Centroids, batches: np.ndarray, types: Centroids, shifts: dict[int, np.ndarray]
) -> np.ndarray:
    """For each cluster the number of its new type, or -1 if it is of a named one.

    `shifts` has the offsets of the batches that have labels. Others' are found from the clusters.
    """
    found, named = np.full(len(batches), -1), len(types.sizes)
    for rows in rows_by_group(batches):
        own, shift = clusters.take(rows), shifts.get(batches[rows[0]])
        if shift is None:
            apart = euclidean_distances(own.means, squared=True) - own.errors - own.errors[:, None]
            shift, alike = np.zeros_like(own.means), apart < FITTING.least_strength * types.radius()
            for limit in (np.inf, *[FITTING.new_type] * (ROUNDS - 1)):
                distances = compare(own, shift, types).dissimilarity
                nearest = np.where(distances.min(axis=1) < limit, distances.argmin(axis=1), -1)
                shift = batch_shift(own, nearest, types, alike)[1]
        own = own._replace(means=own.means - shift)
        novel = np.flatnonzero(compare(own, 0, types.take(np.arange(named))).novel)
        for at in novel[np.argsort(-own.sizes[novel], kind="stable")]:
            one = own.take(np.array([at]))
            distances = compare(one, 0, types).dissimilarity[0, named:]
            if len(distances) and distances.min() < FITTING.new_type:
                found[rows[at]] = distances.argmin()
            else:
                found[rows[at]] = len(distances)
                types = Centroids._make(map(np.concatenate, zip(types, one, strict=True)))
    return found
