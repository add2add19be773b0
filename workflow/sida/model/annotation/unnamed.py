"""Finding, among unlabelled cells, the populations that no label names."""

from collections.abc import Callable

import numpy as np

from sida.core.groups import rows_by_group
from sida.model.annotation.similarity import ROUNDS, TINY, Means, batch_shift, compare
from sida.model.constants import FITTING
from sida.model.factors import closeness, kmeans


def clusters_by_batch(
    points: np.ndarray, batch_codes: np.ndarray, unlabelled: np.ndarray, seed: int
) -> np.ndarray:
    """Each unlabelled cell's cluster, or -1. No cluster spans two batches."""
    clusters, cells = np.full(len(points), -1), np.flatnonzero(unlabelled)
    count = 0
    for rows in (cells[rows] for rows in rows_by_group(batch_codes[cells])):
        if len(rows) >= FITTING.evidence_cells:
            wanted = min(1 + len(rows) // FITTING.cells_per_cluster, FITTING.most_clusters)
            found = closeness(points[rows], kmeans(points[rows], wanted, seed)).argmax(axis=0)
            clusters[rows] = count + np.unique(found, return_inverse=True)[1]
            count = clusters[rows].max() + 1
    return clusters


def _novel(
    clusters: Means, shift: np.ndarray | None, types: Means, batch_effect: float
) -> tuple[np.ndarray, Means]:
    """Which of one batch's clusters are of no named type, and all of them once shifted."""
    alike = (
        clusters.squared_distances() - clusters.errors - clusters.errors[:, None] < types.radius()
    )
    others = ~alike & (clusters.sizes >= FITTING.evidence_cells)
    if shift is None and not others[clusters.sizes >= FITTING.evidence_cells].any():
        # One sorted population has nothing to measure its shift by, but the other batches' shifts.
        limit = FITTING.own_names_tolerance * batch_effect
        limit = np.clip(limit, FITTING.same_type, FITTING.new_type)
        is_new = compare(clusters.pooled(), 0, types).dissimilarity.min() > limit
        return np.full(len(alike), is_new), clusters
    if shift is None:
        shift = np.zeros_like(clusters.means)
        for _ in range(ROUNDS):
            nearest = compare(clusters, shift, types).dissimilarity.argmin(axis=1)
            shift = batch_shift(clusters, nearest, types, alike)[1]
    clusters = clusters._replace(means=clusters.means - shift)
    dissimilarity, strong = compare(clusters, 0, types)
    misfits = dissimilarity.min(axis=1)
    usual = np.array([np.median(misfits[row]) if row.any() else 0 for row in others])
    far = strong & (misfits > np.maximum(FITTING.new_type, FITTING.unnamed_ratio * usual))
    # The far end of a known population is no new type.
    return far & (2 * alike @ (clusters.sizes * far) > alike @ clusters.sizes), clusters


def _holds_together(cells: np.ndarray, shift: np.ndarray, types: Means) -> bool:
    """Whether most cells point more nearly to the others' mean than to any type.

    Noise can make a mixture of known types look like none, but each cell points to its own.
    """
    count, total = len(cells), cells.sum(axis=0)
    others = (cells @ total - np.einsum("ij,ij->i", cells, cells)) / (count - 1)
    known = types.means + shift
    lengths = np.sqrt(np.maximum(np.square(known).sum(axis=1) - types.errors, TINY))
    nearest = (cells @ known.T / lengths).max(axis=1)
    held = np.count_nonzero(others / max(others.mean(), TINY) ** 0.5 > nearest)
    return bool(held > FITTING.cohesion * (count + 1))


def unnamed_types(
    clusters: Means,
    batches: np.ndarray,
    types: Means,
    shifts: dict[int, np.ndarray],
    batch_effect: float,
    cells_of: Callable[[int], np.ndarray],
) -> np.ndarray:
    """For each cluster the number of its new type, or -1 if it is of a named one.

    `shifts` has the offsets of the batches that have labels, and `batch_effect` is the usual
    dissimilarity of their groups from their types before they are shifted. `cells_of` gives a
    cluster's profiles, in the units of the means.
    """
    found, known = np.full(len(batches), -1), types
    for rows in rows_by_group(batches):
        novel, own = _novel(clusters.take(rows), shifts.get(batches[rows[0]]), types, batch_effect)
        for at in sorted(np.flatnonzero(novel), key=lambda at: -own.sizes[at]):
            one = own.take(np.array([at]))
            if not _holds_together(
                cells_of(rows[at]), clusters.means[rows[at]] - own.means[at], types
            ):
                continue
            distances = compare(one, 0, known).dissimilarity[0, len(types.sizes) :]
            if len(distances) and distances.min() < FITTING.new_type:
                found[rows[at]] = distances.argmin()
            else:
                found[rows[at]] = len(distances)
                known = Means._make(map(np.concatenate, zip(known, one, strict=True)))
    return found
