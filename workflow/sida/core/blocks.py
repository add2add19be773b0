"""A matrix by blocks of rows, whether it is in memory or a Dask array that reads a file.

Dask runs its blocks on threads, or on the cluster of a `dask.distributed` client if there is one.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from sida.core.parallel import THREADS, each
from sida.preprocess import CHUNK_VALUES, row_chunks, row_range

Matrix: TypeAlias = Any
"""A CSR matrix, or a Dask array of them that is cut by rows alone."""
Outcome = TypeVar("Outcome")
BLOCKS_AT_ONCE = 64
EMPTY = sparse.csr_matrix((0, 0), dtype=np.float32)


def is_lazy(values: object) -> bool:
    return hasattr(values, "map_blocks")


def _starts(values: Matrix) -> np.ndarray:
    return np.cumsum([0, *values.chunks[0]])


def _by_dask(
    values: Matrix, work: Callable[..., Outcome], arguments: list[list[np.ndarray]]
) -> list[Outcome]:
    import dask

    task, blocks = dask.delayed(work, traverse=False), values.to_delayed().ravel()
    tasks = [task(block, *own) for block, own in zip(blocks, arguments, strict=True)]
    return list(dask.compute(*tasks, num_workers=THREADS.get()))


def over(
    values: Matrix, work: Callable[..., Outcome], *aligned: np.ndarray, at_once: int = 0
) -> Iterator[tuple[slice, Outcome]]:
    """In order, each block's rows and `work` of it and of those rows of the `aligned` arrays."""
    lazy, step = is_lazy(values), at_once or BLOCKS_AT_ONCE
    parts = [slice(*ends) for ends in pairwise(_starts(values))] if lazy else [*row_chunks(values)]

    def here(rows: slice) -> Outcome:
        return work(row_range(values, rows), *(array[rows] for array in aligned))

    for first in range(0, len(parts), step):
        some = parts[first : first + step]
        if lazy:
            own = [[array[rows] for array in aligned] for rows in some]
            outcomes = _by_dask(values.blocks[first : first + step], work, own)
        else:
            outcomes = each(here, some, THREADS.get())
        yield from zip(some, outcomes, strict=True)
        del outcomes  # or it would stay in memory beside the next


def _same(block: sparse.csr_matrix) -> sparse.csr_matrix:
    return block


def blocks_of(values: Matrix) -> Iterator[sparse.csr_matrix]:
    """A few at a time."""
    return (block for _, block in over(values, _same, at_once=4))


def by_row(values: Matrix, work: Callable[..., np.ndarray], *aligned: np.ndarray) -> np.ndarray:
    """One array of what `work` gives for each row."""
    whole = np.zeros(0)
    for rows, part in over(values, work, *aligned):
        if not rows.start:
            whole = np.empty((values.shape[0], *part.shape[1:]), part.dtype)
        whole[rows] = part
    return whole


def lazily(values: Matrix, step: Callable[[Any], sparse.csr_matrix], width: int) -> Matrix:
    """`step` of a matrix in memory, and of each block of another when that is read.

    It must treat each row alone, as `sorted_rows` picks its rows first.
    """
    if not is_lazy(values):
        return step(values)
    stepped = values.map_blocks(step, chunks=(values.chunks[0], (width,)), meta=EMPTY)
    stepped.made_from = values, step
    return stepped


def by_rows(values: Any) -> Matrix:
    """Any matrix as a Dask array, so that a step copies only a block of it at a time."""
    import dask.array as da

    if is_lazy(values):
        return values.rechunk({1: -1})
    values = values.tocsr() if sparse.issparse(values) else values
    rows = CHUNK_VALUES * values.shape[0] // max(1, getattr(values, "size", np.prod(values.shape)))
    return da.from_array(values, (max(1, int(rows)), -1), name=False, asarray=False, meta=EMPTY)


def in_memory(values: Matrix) -> sparse.csr_matrix:
    return stacked([block for _, block in over(values, _same)]) if is_lazy(values) else values


def _pick(block: sparse.csr_matrix, rows: np.ndarray) -> sparse.csr_matrix:
    return block[rows.ravel()]


def sorted_rows(values: Matrix, rows: np.ndarray) -> Matrix:
    """Still lazy if `values` is. A block without any of these rows is never read."""
    if not is_lazy(values):
        return values[rows]
    if not len(rows):
        return sparse.csr_matrix((0, values.shape[1]), dtype=values.dtype)
    if hasattr(values, "made_from"):
        source, step = values.made_from
        return lazily(sorted_rows(source, rows), step, values.shape[1])
    import dask.array as da

    starts = _starts(values)
    block = np.searchsorted(starts, rows, side="right") - 1
    needed, counts = np.unique(block, return_counts=True)
    chunks = tuple(counts.tolist())
    within = da.from_array((rows - starts[block])[:, None], chunks=(chunks, 1))
    own = values.blocks[needed.tolist()]
    return da.map_blocks(_pick, own, within, chunks=(chunks, values.chunks[1]), meta=EMPTY)


def take(values: Matrix, rows: np.ndarray) -> sparse.csr_matrix:
    """`values[rows]`, in memory. All of the rows are not copied."""
    if not is_lazy(values):
        return (
            values
            if np.array_equal(rows, np.arange(values.shape[0])) and rows.dtype != bool
            else values[rows]
        )
    wanted = np.flatnonzero(rows) if rows.dtype == bool else rows
    distinct, order = np.unique(wanted, return_inverse=True)
    taken = in_memory(sorted_rows(values, distinct))
    return taken if np.array_equal(distinct, wanted) else taken[order]


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Lazy if any part is."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_lazy, parts)):
        return sparse.vstack(parts, format="csr")
    import dask.array as da

    return da.concatenate(list(map(by_rows, parts)))
