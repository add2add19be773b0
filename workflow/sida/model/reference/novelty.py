"""How unlike every known type a cell is, and how unlike every blend of two.

The weights are one set for all data; `calibration` puts both scores on each reference's own scale.
"""

import numpy as np

from sida.model.constants import Applying

TINY = 1e-6


def misfit(
    gram: np.ndarray,
    products: np.ndarray,
    detected: np.ndarray,
    information: float,
    constants: Applying,
) -> np.ndarray:
    """Cells × 2: the misfit of the best single type, and of the best blend of it with another.

    `gram` and `products` are a discriminant's. `detected` is each cell's number of expressed genes,
    and `information` the share of the model's signal that the query's genes carry.
    """

    def lack(explained: np.ndarray) -> np.ndarray:
        """How weak a match is, and how far it points from the cell within the span of the types."""
        angle = np.log((np.maximum(in_span - explained, 0) + 1) * information / (in_span + 1))
        return constants.angle_weight * angle - np.log1p(explained / information)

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
    single = lack(first**2)
    single += constants.rival_weight * np.log(left / (left + lead))

    room = np.maximum(1 - cosines[best] ** 2, TINY)
    amounts = np.maximum(rivals - cosines[best] * first[:, None], 0) / room
    partner = (amounts**2 * room).argmax(axis=1)
    amount = amounts[cells, partner]
    explained = first**2 + amount**2 * room[cells, partner]
    # The parts of a true blend add up to one cell; a new type that resembles two falls short.
    parts = (first - cosines[best, partner] * amount) / norms[best] + amount / norms[partner]
    blend = lack(explained) - constants.faintness_weight * parts

    return np.column_stack([single, blend]) + constants.depth_weight * np.log1p(detected)[:, None]
