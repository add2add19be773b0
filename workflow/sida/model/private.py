"""A second population within one batch's cells of a type, which the other batches lack.

No batch effect explains it, so it takes no part in the alignment and keeps its distance.
"""

import numpy as np
from scipy.linalg import eigh

from sida.core.groups import rows_by_group
from sida.model.constants import FITTING

TINY = 1e-9


def upper_mode(values: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray | None:
    """The centred values above the best cut in two (Otsu 1979), if it explains `least` of them."""
    order = np.argsort(values)
    below, sums = (np.cumsum(part[order])[:-1] for part in (weights, weights * values))
    explained = sums**2 * (1 / (below + TINY) + 1 / np.maximum(weights.sum() - below, TINY))
    if explained.max() < least * (weights @ values**2):
        return None
    return values > values[order[explained.argmax()]]


def private_cells(points: np.ndarray, batch_codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Among one type's unaligned cells. Of two modes, that nearer other batches is shared."""
    batches, centred = rows_by_group(batch_codes), points.copy()
    for rows in batches:
        centred[rows] -= np.average(points[rows], axis=0, weights=weights[rows])
    whole, total, count = (centred.T * weights) @ centred, weights @ points, weights.sum()
    private = np.zeros(len(points), dtype=bool)
    for rows in batches:
        own = weights[rows]
        if own.sum() < FITTING.cells_per_state or count < own.sum() + FITTING.rare_cells:
            continue
        others = whole - (scatter := (centred[rows].T * own) @ centred[rows])
        (variance,), (axis,) = (
            part.T for part in eigh(scatter, subset_by_index=[len(whole) - 1] * 2)
        )
        usual = axis @ others @ axis / (np.trace(others) + TINY) * np.trace(scatter)
        if variance <= FITTING.private_ratio * usual:
            continue
        along = (points[rows] - (total - own @ points[rows]) / (count - own.sum())) @ axis
        if (upper := upper_mode(centred[rows] @ axis, own, FITTING.two_modes)) is not None:
            near, far = sorted((upper, ~upper), key=lambda m: abs(own[m] @ along[m] / own[m].sum()))
            private[rows] = far if own @ near >= FITTING.evidence_cells else near
    return private
