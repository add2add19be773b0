"""The cells that a model is fitted on, and the waves in which all cells then take its route."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sida.core import blocks
from sida.core.groups import even_cap, rows_by_group
from sida.model.constants import Constants
from sida.model.linalg import (
    kmeans,
    profiles,
    unit_rows,
)

Logarithm = Callable[[sparse.csr_matrix], sparse.csr_matrix]
"""From a block of linear values to the logarithms of the model's genes."""


class Sketch(NamedTuple):
    """All cells of a small input. Its order, and its batches', follow from expression alone."""

    rows: np.ndarray
    logged: sparse.csr_matrix
    ranks: np.ndarray
    """Each batch's code in the model. The rows come sorted by it."""


def _drawn(
    strata: list[tuple[np.ndarray, int]], batches: np.ndarray, budget: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask: as many cells of each batch, and for each stratum at least so many of each code.

    No stratum takes more than the budget, unless one cell of each code does.
    """
    drawn, order = np.full(len(batches), len(batches) <= budget), rng.permutation(len(batches))
    for codes, most in [(batches, budget), *strata]:
        most = min(most, even_cap(np.bincount(codes), budget))
        for rows in rows_by_group(codes[order]):
            drawn[order[rows[:most]]] = True
    return drawn


def _unusual(
    logged: sparse.csr_matrix, drawn: np.ndarray, constants: Constants, rng: np.random.Generator
) -> np.ndarray:
    """The rows least like any cluster of the `drawn` ones, for the number of genes they express."""
    cells = profiles(logged)
    some = cells[
        rng.permutation(np.flatnonzero(drawn))[: constants.covariance_cells // 2]
    ].toarray()
    likeness = cells @ unit_rows(kmeans(some, constants.most_clusters, rng)).T
    best, depth = likeness.max(axis=1), np.log1p(np.diff(logged.indptr))
    for rows in rows_by_group(likeness.argmax(axis=1)):
        terms = np.vander(depth[rows] - depth.mean(), 2)
        best[rows] -= terms @ np.linalg.lstsq(terms, best[rows])[0]
    return np.argsort(best)[: int(constants.outlier_share * constants.sketch_cells)]


def _logged(logarithm: Logarithm, block: sparse.csr_matrix, kept: np.ndarray) -> sparse.csr_matrix:
    return logarithm(block if kept.all() else block[kept])


def draw(
    matrix: blocks.Matrix,
    logarithm: Logarithm,
    batches: np.ndarray,
    strata: list[tuple[np.ndarray, int]],
    constants: Constants,
    rng: np.random.Generator,
) -> Sketch:
    """A random draw would hold too few cells of a rare population, so unusual ones are added."""
    pooled = np.ones(len(batches), dtype=bool)
    if len(batches) > constants.pool_cells:
        pooled = _drawn(strata, batches, constants.pool_cells, rng)
    parts = blocks.over(matrix, partial(_logged, logarithm), pooled)
    rows, logged = np.flatnonzero(pooled), blocks.stacked([part for _, part in parts])
    keys = logged @ np.random.default_rng(0).random(logged.shape[1])
    sizes = np.bincount(batches)
    ranks = np.argsort(np.lexsort((np.bincount(batches[rows], keys, len(sizes)).round(), -sizes)))
    order = np.lexsort((keys, ranks[batches[rows]]))
    rows, logged = rows[order], logged[order]
    own = [(codes[rows], most) for codes, most in strata]
    if not (drawn := _drawn(own, ranks[batches[rows]], constants.sketch_cells, rng)).all():
        drawn[_unusual(logged, drawn, constants, rng)] = True
        rows, logged = rows[drawn], logged[drawn]
    return Sketch(rows, logged, ranks)


def waves(batches: np.ndarray, size: int) -> list[np.ndarray]:
    """The rows of some whole batches each, or of a part of a very large one."""
    done: list[list[np.ndarray]] = [[]]
    for rows in rows_by_group(batches):
        parts = -(-len(rows) // size)
        for part in range(parts):
            if sum(map(len, done[-1])) + len(rows[part::parts]) > size:
                done.append([])
            done[-1].append(rows[part::parts])
    return [np.concatenate(parts) for parts in done]
