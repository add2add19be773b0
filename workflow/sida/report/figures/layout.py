"""Two-dimensional layouts of an embedding."""

import numpy as np

from sida.core.groups import rows_by_group
from sida.model.linalg import closeness, kmeans, nearest_centre
from sida.model.reference.landmarks import Landmarks
from sida.preprocess import principal_components
from sida.report.figures.umap import umap

PERPLEXITY = 30
FEWEST_CELLS, NEAR_REGIONS = 20, 8
MOST_FITTED, EXACT_UP_TO = 20_000, 50_000


def pca(points: np.ndarray) -> np.ndarray:
    scores = principal_components(points, 2)
    return np.pad(scores, ((0, 0), (0, 2 - scores.shape[1])))


def layout(
    kind: str, embedding: np.ndarray, seed: int, threads: int, max_cells: int = MOST_FITTED
) -> np.ndarray:
    """`pca`, `tsne` or `umap` coordinates; a handful of cells always gets the first.

    Past `max_cells` it is fitted on a sample, and each other cell is put among its nearest of
    those.
    """
    if len(embedding) <= max_cells:
        return _fitted(kind, embedding, seed, threads)
    rows = np.random.default_rng(seed).permutation(len(embedding))
    drawn, rest = rows[:max_cells], rows[max_cells:]
    points = np.empty((len(embedding), 2), dtype=np.float32)
    points[drawn] = _fitted(kind, embedding[drawn], seed, threads)
    points[rest] = _placed(embedding[rest], embedding[drawn], points[drawn], seed)
    return points


def _placed(cells: np.ndarray, known: np.ndarray, places: np.ndarray, seed: int) -> np.ndarray:
    """A cell's neighbours are sought among the known cells in and beside its region alone."""
    centres = kmeans(known, int(len(known) ** 0.5), np.random.default_rng(seed))
    beside = np.argsort(-closeness(known, centres).T, axis=0)[:NEAR_REGIONS]
    centres = centres[used := np.unique(beside[0])]
    regions, placed = (
        used[nearest_centre(cells, centres)],
        np.empty((len(cells), 2), dtype=np.float32),
    )
    for rows in rows_by_group(regions):
        near = (beside == regions[rows[0]]).any(axis=0)
        landmarks = Landmarks(known[near], places[near], np.zeros((0, 3)))
        placed[rows] = landmarks.place(cells[rows])
    return placed


def _fitted(kind: str, embedding: np.ndarray, seed: int, threads: int) -> np.ndarray:
    # Both layouts divide by distances, which a supervised embedding can make exactly zero.
    jitter = np.random.default_rng(seed).normal(0, 1e-6 * (embedding.std() or 1), embedding.shape)
    points = (embedding + jitter).astype(np.float32)
    start = pca(points)
    if kind == "pca" or len(points) < FEWEST_CELLS:
        return start
    if kind == "umap":
        return umap(points, start, seed)

    from openTSNE import TSNE, initialization

    tsne = TSNE(
        perplexity=min(PERPLEXITY, (len(points) - 1) / 3),
        initialization=initialization.rescale(start.astype(np.float64)),
        neighbors="exact" if len(points) <= EXACT_UP_TO else "annoy",
        n_jobs=threads,
        random_state=seed,
    )
    return np.asarray(tsne.fit(points), dtype=np.float32)
