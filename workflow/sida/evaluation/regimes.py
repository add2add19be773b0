"""Hiding, coarsening and shuffling labels. This happens here, before any method is called."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sida.core.cells import UNLABELLED, Cells, Expression
from sida.labels.hierarchy import collapse, lineage

HIDDEN_SHARE = 0.5
SHUFFLED_SHARE = 0.2
FEWEST_TO_MERGE = 20
FEWEST_FOR_CENTROID = 5


@dataclass(frozen=True)
class Regime:
    """What a method is given, and the cells whose true label it was not told."""

    given: Cells
    scored: np.ndarray


def true_labels(cells: Cells) -> np.ndarray:
    """Collapsed to the depth that all batches share.

    A label that is mostly used beside its own subtypes, as "Mono" may be beside "ProMono", is a
    type of its own, and they are not collapsed into it.
    """
    batches, parents = cells.expression.batch_codes, dict(cells.parents)
    for name in set(cells.types) & set(parents.values()):
        finer = [label for label in cells.types if name in lineage(label, cells.parents)[1:]]
        beside = np.isin(batches[cells.labels == name], batches[np.isin(cells.labels, finer)])
        if beside.mean() > 0.5:
            parents = {child: parent for child, parent in parents.items() if parent != name}
    return collapse(cells.labels, parents)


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
    truth = true_labels(cells)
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


def regime(cells: Cells, name: str, seed: int) -> Regime:
    """`given` leaves the labels as they are; `hidden`, `subtype` and `noisy` are the tests."""
    if name == "given":
        return Regime(cells, np.zeros(len(cells), dtype=bool))
    truth = true_labels(cells)
    labelled, rng = truth != UNLABELLED, np.random.default_rng(seed)
    hidden, shuffled = (
        labelled & (rng.random(len(truth)) < share) for share in (HIDDEN_SHARE, SHUFFLED_SHARE)
    )
    if name == "hidden":
        labels, scored = np.where(hidden, UNLABELLED, truth), hidden
    elif name == "noisy":
        labels, scored = truth.copy(), shuffled
        labels[shuffled] = rng.permutation(truth[shuffled])
    elif name == "subtype":
        parents = coarser_types(cells)
        labels = np.array([parents.get(label, label) for label in truth])
        scored = labels != truth
    else:
        raise ValueError(f"no regime {name!r}")
    return Regime(Cells(cells.expression, labels), scored)
