"""Telling counts, per-million values and logarithms apart."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}
KINDS = ("counts", "per_million", "normalised", *LOG_BASES)
LARGEST_LOG = 24
"""log2 of 16 million: a larger value is no logarithm of expression."""
MILLION = 1.01e6
LEAST_WHOLE = 0.25
"""Estimated counts, as of kallisto or RSEM, still have this share of whole numbers."""
BLOCK = 1 << 20
CELLS_FOR_BASE = 300
FEWEST_SUSPECTS = 3


class Scale(NamedTuple):
    kind: str
    proven: bool
    """False where the matrix would fit another kind too."""


def detect(matrix: sparse.csr_matrix) -> Scale:
    """The kind of a finite, non-negative matrix without stored zeros.

    Linear or logarithmic is decided on every value. The base is then read from cells spread over
    the whole matrix.
    """
    whole = _share_of_whole_numbers(matrix.data)
    if whole == 1:
        return Scale("counts", True)
    totals = np.asarray(matrix.sum(axis=1)).ravel()
    if matrix.data.max() > LARGEST_LOG or _all_equal(totals):
        # Cutting genes lowers the totals, so they need only be of the right size.
        per_million = whole < 0.1 and np.median(totals) > 1e5 and totals.max() < MILLION
        scaled = whole < LEAST_WHOLE or _all_equal(totals)
        return Scale("per_million" if per_million else "normalised" if scaled else "counts", True)
    sample = _spread_sample(matrix, totals)
    undone = {kind: unlog(sample, kind) for kind in LOG_BASES}
    for kind, linear in undone.items():
        if _all_equal(np.asarray(linear.sum(axis=1)).ravel()) or _multiples(linear):
            return Scale(kind, True)
    if whole > LEAST_WHOLE or _multiples(sample):
        return Scale("counts" if whole > LEAST_WHOLE else "normalised", False)
    return Scale("log2" if undone["log"].sum(axis=1).max() > 2 * MILLION else "log", False)


def _spread_sample(matrix: sparse.csr_matrix, totals: np.ndarray) -> sparse.csr_matrix:
    filled = np.flatnonzero(totals)
    return matrix[filled[:: -(-len(filled) // CELLS_FOR_BASE)]].astype(np.float64)


def suspects_among(highest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By each cell's highest value: whether it may hold counts, and whether logarithms."""
    counted = highest == np.rint(highest)
    return counted, ~counted & (highest <= LARGEST_LOG)


def has_other_kind(matrix: sparse.csr_matrix, kind: str) -> bool:
    """Whether some cells provably hold logarithms among linear values, or the reverse."""
    filled = np.flatnonzero(np.diff(matrix.indptr))
    if not len(filled):
        return False
    highest = np.maximum.reduceat(matrix.data, matrix.indptr[filled])
    counted, logged = suspects_among(highest)
    suspects = filled[counted if kind in LOG_BASES else logged]
    if len(suspects) < FEWEST_SUSPECTS:
        return False
    sample = matrix[suspects[:CELLS_FOR_BASE]]
    if not sample.data.min() > 0:
        return False
    whole = _share_of_whole_numbers(sample.data)
    if kind in LOG_BASES:
        return whole == 1 and len(suspects) < len(filled)
    found = detect(sample)
    return found.proven and found.kind in LOG_BASES and whole < LEAST_WHOLE


def unlog(matrix: sparse.csr_matrix, kind: str) -> sparse.csr_matrix:
    """New values over the same index arrays."""
    data = matrix.data * float(np.log(LOG_BASES[kind]))
    np.expm1(data, out=data)
    return sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def _share_of_whole_numbers(data: np.ndarray) -> float:
    blocks = (data[start : start + BLOCK] for start in range(0, len(data), BLOCK))
    return sum(np.count_nonzero(block == np.rint(block)) for block in blocks) / max(len(data), 1)


def _all_equal(totals: np.ndarray) -> bool:
    """Whether every cell was scaled to one total."""
    filled = totals[totals > 0]
    return len(filled) >= 3 and bool(np.ptp(filled) < 2e-3 * filled.max())


def _multiples(linear: sparse.csr_matrix) -> bool:
    """Whether each cell's small values are multiples of its smallest, as scaled counts are.

    Unlike a cell's total, this survives cutting the matrix down to some genes.
    """
    smallest = np.minimum.reduceat(linear.data, linear.indptr[:-1])
    ratios = linear.data / np.repeat(smallest, np.diff(linear.indptr))
    ratios = ratios[(ratios > 1.01) & (ratios < 8.5)]
    return len(ratios) >= 10 and bool(np.mean(np.abs(ratios - np.rint(ratios)) < 0.02) > 0.7)
