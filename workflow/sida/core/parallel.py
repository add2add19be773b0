"""Independent pieces of work side by side, with the same result for any number of threads."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")


def each(work: Callable[[Piece], Outcome], pieces: Iterable[Piece], threads: int) -> list[Outcome]:
    # OpenMP keeps a limit for each thread, so every worker sets its own. scikit-learn swaps the
    # warning filters as it runs, which threads can leave in a muddle.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(),
        ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,)) as pool,
    ):
        return list(pool.map(work, pieces))
