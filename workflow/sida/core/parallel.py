"""Independent pieces of work side by side, with the same result for any number of threads."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")
THREADS = ContextVar("threads", default=1)
"""For the passes over a matrix. A thread that `each` starts has one."""


def available() -> int:
    """All cores, unless a scheduler or the user has asked for fewer."""
    from dask.system import CPU_COUNT

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(CPU_COUNT, int(asked) or CPU_COUNT) if asked.isdecimal() else CPU_COUNT


@contextmanager
def using(threads: int) -> Iterator[None]:
    """Keep our own passes, and the libraries' pools, to so many threads."""
    before = THREADS.set(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        THREADS.reset(before)


@cache
def _pools() -> ThreadpoolController:
    """Finding the libraries' own pools takes longer than many a piece of work."""
    return ThreadpoolController()


def each(work: Callable[[Piece], Outcome], pieces: Iterable[Piece], threads: int) -> list[Outcome]:
    if min(threads, len(pieces := list(pieces))) < 2:
        return list(map(work, pieces))
    # Libraries swap the warning filters as they run, which threads can leave in a muddle.
    with _pools().limit(limits=1), warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))
