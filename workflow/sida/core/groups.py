"""Rows and sums by group, and samples that keep small groups whole."""

from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

Matrix = TypeVar("Matrix", np.ndarray, sparse.csr_matrix)


def rows_by_group(codes: np.ndarray) -> list[np.ndarray]:
    """The rows of each code that occurs, in order of code."""
    short = len(codes) and codes.dtype.kind == "i" and -1 <= codes.min() <= codes.max() < 2**15
    order = np.argsort(codes.astype(np.int16) if short else codes, kind="stable")  # by radix
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def sum_by_group(values: Matrix, codes: np.ndarray, count: int) -> Matrix:
    ones = np.ones(len(codes), dtype=values.dtype)
    members = sparse.csc_matrix((ones, codes, np.arange(len(codes) + 1)), (count, len(codes)))
    return (members.tocsr() if sparse.issparse(values) else members) @ values


def pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Consecutive codes for the pairs that occur."""
    pairs = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    return pd.factorize(pairs, sort=True)[0]


def even_cap(sizes: np.ndarray, budget: int) -> int:
    """The size, at least 1, to which the largest groups are cut for all to fit in `budget`."""
    sizes = np.sort(sizes)
    left_for_the_rest = budget - (np.cumsum(sizes) - sizes)
    return max(1, int((left_for_the_rest // np.arange(len(sizes), 0, -1)).max()))


def capped_sample(codes: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """About `budget` sorted rows, thinning only the largest groups and emptying none."""
    if len(codes) <= budget:
        return np.arange(len(codes))
    groups = rows_by_group(codes)
    cap = even_cap(np.array([len(rows) for rows in groups]), budget)
    return np.sort(np.concatenate([rng.permutation(rows)[:cap] for rows in groups]))
