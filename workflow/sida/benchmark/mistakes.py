"""Which types an annotator could take for one, or cut in two. No label is changed here."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

from sida.benchmark.truth import Truth
from sida.core.cells import UNLABELLED, Cells, Expression

FEWEST_TO_MERGE = 20
FEWEST_FOR_CENTROID = 5
LUMPING_BATCHES, CUT_TYPES = 4, 3
CUTTING_CELLS = 5_000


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
    joined = Counter(cells.parents.get(name) or name for name in large)
    parents = {
        name: parent
        for name in names
        if (parent := cells.parents.get(name) or name) != name and joined[parent] > 1
    }
    if parents:
        return parents
    totals = {name: _batch_totals(cells.expression, truth == name) for name in large}
    nested = Truth(cells).nested  # no score tells a label from one that it stands for
    pairs = sorted(
        (pair for pair in combinations(totals, 2) if not nested & {pair, pair[::-1]}),
        key=lambda pair: _type_distance(totals[pair[0]], totals[pair[1]]),
    )
    for first, second in pairs:
        if len(parents) < 2 * (len(large) // 3) and not parents.keys() & {first, second}:
            parents[first] = parents[second] = f"{first} or {second}"
    return parents


def _by_size(names: np.ndarray) -> pd.Series:
    return pd.Series(names[names != UNLABELLED]).value_counts()


def lumps(cells: Cells) -> list[tuple[str, str, str]]:
    """Each of the largest batches with its closest smaller and larger type. No type recurs."""
    types, batches, used, found = cells.labels, cells.expression.batches, set[str](), []
    for batch in _by_size(batches[types != UNLABELLED]).index[:LUMPING_BATCHES]:
        here = batches == batch
        sizes, elsewhere = _by_size(types[here]), _by_size(types[~here])
        centres = {
            name: cells.expression.logged_variable[here & (types == name)].mean(axis=0)
            for name in sizes.index[sizes >= FEWEST_TO_MERGE].difference(list(used), sort=False)
        }
        pairs = [
            (np.linalg.norm(centres[small] - centres[large]), small, large)
            for large, small in combinations(centres, 2)
            if elsewhere.get(small, 0) >= 2 * FEWEST_TO_MERGE
        ]
        if pairs:
            found.append((batch, *min(pairs)[1:]))
            used.update(found[-1][1:])
    return found


def upper_halves(cells: Cells, rng: np.random.Generator) -> np.ndarray:
    """In each of the largest types, the cells above their batch's median of its second PC."""
    from sklearn.decomposition import PCA  # slow to load, and most fits need none

    upper, sizes = np.zeros(len(cells), dtype=bool), _by_size(cells.labels)
    for name in sizes.index[sizes >= FEWEST_TO_MERGE][:CUT_TYPES]:
        rows = np.flatnonzero(cells.labels == name)
        logged, batches = cells.expression.logged_variable[rows], cells.expression.batch_codes[rows]
        drawn = np.sort(rng.permutation(len(rows))[:CUTTING_CELLS])
        sample = pd.DataFrame(logged[drawn].toarray())
        sample -= sample.groupby(batches[drawn]).transform("mean")
        axis = pd.Series(logged @ PCA(2, random_state=0).fit(sample).components_[1])
        upper[rows] = axis > axis.groupby(batches).transform("median")
    return upper
