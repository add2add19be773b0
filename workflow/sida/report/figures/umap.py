"""UMAP (McInnes, Healy and Melville 2018) in NumPy, with scanpy's kind of graph.

umap-learn compiles itself anew in every process, which takes longer than a whole layout does here.
Points are complex numbers, and all cells take each step of the descent together.
"""

import numpy as np
from scipy import sparse

from sida.core.neighbours import nearest_others

NEIGHBOURS, EPOCHS, NEGATIVES, LONGEST_STEP = 15, 200, 5, 4
A, B = 0.9922, 1.1122
"""Of the likeness 1 / (1 + A d^2B) in the layout, for a `min_dist` of 0.3."""


def _graph(points: np.ndarray) -> sparse.coo_matrix:
    """A cell's weights are exp(−(d − its least d) / σ), with σ such that they sum to log2 k."""
    distances, rows = nearest_others(points, NEIGHBOURS - 1)
    excess = distances - distances[:, :1]
    sigma = excess.mean(axis=1, keepdims=True) + np.finfo(np.float32).tiny
    for factor in 2**0.5 ** np.arange(-3, 10):  # a bisection of its logarithm
        many = np.exp(-excess / sigma).sum(axis=1, keepdims=True) > np.log2(NEIGHBOURS)
        sigma *= np.where(many, 1 / factor, factor)
    starts, shape = np.arange(len(rows) + 1) * rows.shape[1], (len(rows),) * 2
    graph = sparse.csr_matrix((np.exp(-excess / sigma).ravel(), rows.ravel(), starts), shape)
    return (graph + graph.T - graph.multiply(graph.T)).tocoo()


def _clipped(steps: np.ndarray) -> np.ndarray:
    return steps.view(np.float32).clip(-LONGEST_STEP, LONGEST_STEP).view(np.complex64)


def umap(points: np.ndarray, start: np.ndarray, seed: int) -> np.ndarray:
    """In each step, as many edges as there are cells pull, and random cells push."""
    graph, rng, count = _graph(points), np.random.default_rng(seed), len(points)
    start = 10 * (start - start.min(axis=0)) / (np.ptp(start, axis=0) + 1e-9)
    places = np.ascontiguousarray(start, np.float32).view(np.complex64).ravel()
    degrees = np.bincount(graph.row, graph.data, count).astype(np.float32)
    # Each edge is in the deck as often as it pulls in ten epochs.
    deck = rng.permutation(np.repeat(np.arange(graph.nnz), rng.poisson(10 * graph.data)))
    ends, pushed = np.stack([graph.row[deck], graph.col[deck]]), 2 * B * degrees / degrees.mean()
    for rate in np.linspace(1, 0, int(EPOCHS * degrees.mean()), endpoint=False, dtype=np.float32):
        first = rng.integers(len(deck) - count)
        heads, tails = ends[:, first : first + count]
        apart = places[heads] - places[tails]
        squared = apart.real**2 + apart.imag**2 + 1e-9
        power = A * squared**B
        pull = rate * _clipped(apart * (2 * B * power / (squared * (1 + power))))
        np.subtract.at(places, heads, pull)
        np.add.at(places, tails, pull)

        others = np.tile(places[rng.permutation(count)], 2)
        apart = places - np.stack(
            [others[at : at + count] for at in rng.integers(count, size=NEGATIVES)]
        )
        squared = apart.real**2 + apart.imag**2
        push = apart * (pushed / ((1e-3 + squared) * (1 + A * squared**B)))
        places += rate * _clipped(push).sum(axis=0)
    return places.view(np.float32).reshape(count, 2)
