"""How unlike every known type a cell is, and how unlike every blend of two.

The weights are one set for all data; `calibration` puts both scores on each reference's own scale.
"""

import numpy as np

DEPTH_WEIGHT = 0.4
"""Counting noise weakens a shallow cell's match with any type, which is not novelty."""
ANGLE_WEIGHT = 0.2
RIVAL_WEIGHT = 0.2
FAINTNESS_WEIGHT = 1.0
TINY = 1e-6


def _misfit(explained: np.ndarray, in_span: np.ndarray, information: float) -> np.ndarray:
    """How weak a match is, and how far it points from the cell within the span of the types."""
    angle = np.log((np.maximum(in_span - explained, 0) + 1) * information / (in_span + 1))
    return ANGLE_WEIGHT * angle - np.log1p(explained / information)


def strangeness(
    gram: np.ndarray, products: np.ndarray, detected: np.ndarray, information: float
) -> np.ndarray:
    """Cells × 2: the misfit of the best single type, and of the best blend of it with another.

    `gram` and `products` are a discriminant's. `detected` is each cell's number of expressed genes,
    and `information` the share of the model's signal that the query's genes carry.
    """
    cells, norms = np.arange(len(detected)), np.sqrt(np.maximum(np.diag(gram), TINY))
    cosines = gram / np.outer(norms, norms)
    along = products / norms
    in_span = (along @ np.linalg.pinv(cosines, TINY, hermitian=True) * along).sum(axis=1)
    best = along.argmax(axis=1)
    first = np.maximum(along[cells, best], 0)

    rivals = np.maximum(along, 0)
    rivals[cells, best] = 0
    left = np.maximum(in_span - first**2, 0) + 1
    lead = (first**2 - rivals.max(axis=1) ** 2) / information
    single = _misfit(first**2, in_span, information)
    single += RIVAL_WEIGHT * np.log(left / (left + lead))

    room = np.maximum(1 - cosines[best] ** 2, TINY)
    amounts = np.maximum(rivals - cosines[best] * first[:, None], 0) / room
    partner = (amounts**2 * room).argmax(axis=1)
    amount = amounts[cells, partner]
    explained = first**2 + amount**2 * room[cells, partner]
    # The parts of a true blend add up to one cell; a new type that resembles two falls short.
    parts = (first - cosines[best, partner] * amount) / norms[best] + amount / norms[partner]
    blend = _misfit(explained, in_span, information) - FAINTNESS_WEIGHT * parts

    return np.column_stack([single, blend]) + DEPTH_WEIGHT * np.log1p(detected)[:, None]
