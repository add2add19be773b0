"""Which types an annotator could take for one. `holdouts` changes the labels accordingly."""

from collections import Counter
from itertools import combinations

import numpy as np

from sida.core.cells import UNLABELLED, Cells, Expression

FEWEST_TO_MERGE = 20
FEWEST_FOR_CENTROID = 5


def _batch_totals(expression: Expression, rows: np.ndarray) -> np.ndarray:
    """For each batch, the number of these cells in it, and then the sum of their components."""
    totals = np.zeros((len(expression.batch_names), 1 + expression.pcs.shape[1]))
    np.add.at(totals, expression.batch_codes[rows], np.insert(expression.pcs[rows], 0, 1, axis=1))
    return totals


def _type_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between two types' centroids, within the batches that have both if there are any."""
    both = np.stack([first, second])
    shared = both[:, :, 0].min(axis=0) >= FEWEST_FOR_CENTROID
    both = both[:, shared] if shared.any() else both.sum(axis=1, keepdims=True)
    centroids = (both[:, :, 1:] / both[:, :, :1]).mean(axis=1)
    return float(np.linalg.norm(centroids[0] - centroids[1]))


def coarser_types(cells: Cells) -> dict[str, str]:
    """Parents from the label table; without any, the closest pairs of types merged.

    A parent must join two sizeable types: otherwise it is a new name, which gives its type away.
    At most a third as many pairs as types are merged, so two types or more always remain.
    """
    truth = cells.labels
    names, sizes = np.unique(truth[truth != UNLABELLED], return_counts=True)
    large = names[sizes >= FEWEST_TO_MERGE]
    joined = Counter(cells.parents.get(name, name) for name in large)
    parents = {
        name: parent
        for name in names
        if (parent := cells.parents.get(name, name)) != name and joined[parent] > 1
    }
    if parents:
        return parents
    totals = {name: _batch_totals(cells.expression, truth == name) for name in large}
    pairs = sorted(
        combinations(totals, 2), key=lambda pair: _type_distance(totals[pair[0]], totals[pair[1]])
    )
    for first, second in pairs:
        if len(parents) < 2 * (len(large) // 3) and not parents.keys() & {first, second}:
            parents[first] = parents[second] = f"{first} or {second}"
    return parents
