"""A second population within one batch's cells of a type, which the other batches lack.

No batch effect explains it, so it takes no part in the alignment and keeps its distance.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from sida.core.groups import rows_by_group, sum_by_group
from sida.model.constants import FITTING

TINY = 1e-9


class TypeCells(NamedTuple):
    """One type's unaligned cells."""

    points: np.ndarray
    batch_codes: np.ndarray
    weights: np.ndarray


def upper_mode(values: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray | None:
    """The centred values above the best cut in two (Otsu 1979), if it explains `least` of them."""
    order = np.argsort(values)
    below, sums = (np.cumsum(part[order])[:-1] for part in (weights, weights * values))
    explained = sums**2 * (1 / (below + TINY) + 1 / np.maximum(weights.sum() - below, TINY))
    if explained.max() < least * (weights @ values**2):
        return None
    return values > values[order[explained.argmax()]]


def private_cells(cells: TypeCells, beside: TypeCells | None = None) -> np.ndarray:
    """Of two modes, that nearer other batches is shared. `beside` has cells of further batches."""
    private = np.zeros(len(cells.weights), dtype=bool)
    if beside:
        others = np.flatnonzero(~np.isin(beside.batch_codes, cells.batch_codes))
        others = others[:: 1 + len(others) // FITTING.own_axes_cells]
        cells = TypeCells._make(np.r_[a, b[others]] for a, b in zip(cells, beside, strict=True))
    points, batch_codes, weights = cells
    names, codes = np.unique(batch_codes, return_inverse=True)
    sums = sum_by_group(points * weights[:, None], codes, len(names))
    centred = points - (sums / np.bincount(codes, weights)[:, None]).astype(points.dtype)[codes]
    whole, total, count = (centred.T * weights) @ centred, weights @ points, weights.sum()
    for rows in rows_by_group(codes[: len(private)]):
        own = weights[rows]
        if own.sum() < FITTING.cells_per_state or count < own.sum() + FITTING.rare_cells:
            continue
        others = whole - (scatter := (centred[rows].T * own) @ centred[rows])
        (variance,), (axis,) = (
            part.T
            for part in eigh(scatter, subset_by_index=[len(whole) - 1] * 2, check_finite=False)
        )
        usual = axis @ others @ axis / (np.trace(others) + TINY) * np.trace(scatter)
        if variance <= FITTING.private_ratio * usual:
            continue
        along = (points[rows] - (total - own @ points[rows]) / (count - own.sum())) @ axis
        if (upper := upper_mode(centred[rows] @ axis, own, FITTING.two_modes)) is not None:
            near, far = sorted((upper, ~upper), key=lambda m: abs(own[m] @ along[m] / own[m].sum()))
            private[rows] = far if own @ near >= FITTING.evidence_cells else near
    return private
