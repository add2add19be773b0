"""How unlike every known type a cell is, and how unlike every blend of two.

The weights are one set for all data; `calibration` puts both scores on each reference's own scale.
"""

from typing import NamedTuple

import numpy as np

from sida.model.constants import Applying

TINY = 1e-6


class Fits(NamedTuple):
    """The squared length of each profile that is explained, under the inverse covariance."""

    span: np.ndarray
    """By all the types together."""
    single: np.ndarray
    rival: np.ndarray
    """By the second best type."""
    blend: np.ndarray
    """By the best type with another."""
    parts: np.ndarray
    """Not a length: the sum of the two types' amounts in that blend."""


def best_fits(gram: np.ndarray, products: np.ndarray) -> Fits:
    """`gram` and `products` are a discriminant's."""
    cells, norms = np.arange(len(products)), np.sqrt(np.maximum(np.diag(gram), TINY))
    cosines = gram / np.outer(norms, norms)
    along = products / norms
    in_span = (along @ np.linalg.pinv(cosines, TINY, hermitian=True) * along).sum(axis=1)
    best = along.argmax(axis=1)
    first = np.maximum(along[cells, best], 0)
    rivals = np.maximum(along, 0)
    rivals[cells, best] = 0
    room = np.maximum(1 - cosines[best] ** 2, TINY)
    amounts = np.maximum(rivals - cosines[best] * first[:, None], 0) / room
    partner = (amounts**2 * room).argmax(axis=1)
    amount = amounts[cells, partner]
    blend = first**2 + amount**2 * room[cells, partner]
    parts = (first - cosines[best, partner] * amount) / norms[best] + amount / norms[partner]
    return Fits(in_span, first**2, rivals.max(axis=1) ** 2, blend, parts)


def misfit(fits: Fits, detected: np.ndarray, information: float, constants: Applying) -> np.ndarray:
    """Cells × 2: the misfit of the best single type, and of the best blend of it with another.

    `detected` is each cell's number of expressed genes, and `information` the share of the model's
    signal that the query's genes carry.
    """

    def lack(explained: np.ndarray) -> np.ndarray:
        """How weak a match is, and how far it points from the cell within the span of the types."""
        angle = np.log((np.maximum(fits.span - explained, 0) + 1) * information / (fits.span + 1))
        return constants.angle_weight * angle - np.log1p(explained / information)

    left = np.maximum(fits.span - fits.single, 0) + 1
    lead = (fits.single - fits.rival) / information
    single = lack(fits.single) + constants.rival_weight * np.log(left / (left + lead))
    # The parts of a true blend add up to one cell; a new type that resembles two falls short.
    blend = lack(fits.blend) - constants.faintness_weight * fits.parts
    return np.column_stack([single, blend]) + constants.depth_weight * np.log1p(detected)[:, None]
