"""Nearest-neighbour search, held as index arrays: exact, unless the input is very large."""

import numpy as np
from scipy import sparse

MOST_EXACT_PAIRS = 4e9
PROBED_REGIONS = 24
MIXING_NEIGHBOURS, FEWEST_TO_MIX = 20, 100


def _approximate(reference: np.ndarray, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the reference into √n regions, and search those nearest to each query point.

    A graph search would lose whole queries here, since well-parted types leave it in pieces.
    """
    from sklearn.cluster import MiniBatchKMeans

    regions = MiniBatchKMeans(int(len(reference) ** 0.5), n_init=1, random_state=0).fit(reference)
    used = np.unique(regions.labels_)
    _, probed = _exact(regions.cluster_centers_[used], query, min(PROBED_REGIONS, len(used)))
    distances, rows = np.full((len(query), k), np.inf), np.full((len(query), k), -1)
    for number in np.unique(probed):
        members = np.flatnonzero(regions.labels_ == used[number])
        asking = np.flatnonzero((probed == number).any(axis=1))
        near, found = _exact(reference[members], query[asking], min(k, len(members)))
        near, found = (
            np.hstack([distances[asking], near]),
            np.hstack([rows[asking], members[found]]),
        )
        best = np.argsort(near, axis=1, kind="stable")[:, :k]
        distances[asking], rows[asking] = (np.take_along_axis(a, best, 1) for a in (near, found))
    if (short := rows[:, -1] < 0).any():
        distances[short], rows[short] = _exact(reference, query[short], k)
    return distances, rows


def _exact(reference: np.ndarray, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.neighbors import NearestNeighbors  # slow to load, and the page needs none

    index = NearestNeighbors(n_neighbors=k, algorithm="brute")
    index.fit(np.asarray(reference, dtype=np.float64))
    return index.kneighbors(np.asarray(query, dtype=np.float64))


def nearest(reference: np.ndarray, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and rows of, each query point's `k` nearest reference points.

    `k` is lowered to the size of the reference. The reference is searched in a fixed shuffled
    order: supervised losses make many points identical, and ties must not favour the first batch.
    """
    if not (len(reference) and len(query)):
        shape = (len(query), min(k, len(reference)))
        return np.zeros(shape), np.zeros(shape, dtype=int)
    order = np.random.default_rng(0).permutation(len(reference))
    search = _exact if len(reference) * len(query) <= MOST_EXACT_PAIRS else _approximate
    distances, rows = search(reference[order], query, min(k, len(reference)))
    return distances, order[rows]


def graph(reference: np.ndarray, query: np.ndarray, k: int) -> sparse.csr_matrix:
    """Query × reference, with a one for each query point's `k` nearest."""
    _, rows = nearest(reference, query, k)
    ones, starts = np.ones(rows.size, np.float32), np.arange(len(query) + 1) * rows.shape[1]
    return sparse.csr_matrix((ones, rows.ravel(), starts), (len(query), len(reference)))


def mutual_pairs(reference: np.ndarray, query: np.ndarray, k: int) -> sparse.csr_matrix:
    """The same, where each point is among the other's `k` nearest."""
    return graph(reference, query, k).multiply(graph(query, reference, k).T).tocsr()


def nearest_others(
    points: np.ndarray, k: int, asked: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest` for the points, or the `asked` ones, where none is its own neighbour."""
    distances, rows = nearest(points, points[asked], k + 1)
    keep = rows != np.arange(len(points))[asked, None]
    keep[keep.all(axis=1), -1:] = False  # among identical points, a point may not have found itself
    shape = (len(rows), max(0, rows.shape[1] - 1))
    return distances[keep].reshape(shape), rows[keep].reshape(shape)


def mixed(
    points: np.ndarray, sources: np.ndarray, asked: np.ndarray | slice = slice(None)
) -> float:
    """The share of the `asked` cells' neighbours that are of other sources, over that by chance.

    It is at most 1, and NaN for few cells or one source.
    """
    if len(points) < FEWEST_TO_MIX or np.ptp(sources) == 0 or not len(sources[asked]):
        return np.nan
    around = sources[nearest_others(points, MIXING_NEIGHBOURS, asked)[1]]
    by_chance = 1 - np.bincount(sources)[sources[asked]].mean() / len(sources)
    return min(1.0, (around != sources[asked, None]).mean() / by_chance)
