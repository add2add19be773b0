"""Matching, by expression, the names whose meaning is not known: cluster numbers and odd words.

Names that the ontology or the label table tell apart are never merged. Those that are only alike
are reported as related.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from sida.core.groups import sum_by_group
from sida.labels.spelling import is_cluster_number
from sida.labels.tree import Tree
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant
from sida.model.linalg import normalised


class Means(NamedTuple):
    """Each name's mean profile, about the centre of all names."""

    profiles: np.ndarray
    weighted: np.ndarray
    """The same, times Σ⁻¹."""
    errors: np.ndarray
    """The squared length that sampling noise adds to each."""
    weights: np.ndarray

    @classmethod
    def of(
        cls, model: Discriminant, profiles: sparse.csr_matrix, cells: sparse.csr_matrix
    ) -> "Means":
        """`cells` is names × cells, with each cell's weight."""
        weights = np.asarray(cells.sum(axis=1)).ravel()
        shares = sparse.diags(1 / weights) @ cells
        means = (shares @ profiles).toarray()
        means -= normalised(np.minimum(weights, 1), axis=0) @ means
        errors = model.noise_length * (shares.power(2) @ np.ones(cells.shape[1]))
        return cls(means, model.times_precision(means), errors, weights)

    def pooled(self, codes: np.ndarray) -> "Means":
        """With each name merged into the one at its code."""
        totals = np.bincount(codes, self.weights, count := len(codes))
        shares = self.weights / totals[codes]
        means = (sum_by_group(part * shares[:, None], codes, count) for part in self[:2])
        return Means._make([*means, np.bincount(codes, self.errors * shares**2, count), totals])

    def dissimilarities(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """1 − cosine: 0 for equal means, and 1 for unrelated ones."""
        lengths = np.maximum(np.einsum("ij,ij->i", self.profiles, self.weighted) - self.errors, 1)
        products = self.profiles[rows] @ self.weighted[columns].T
        return np.maximum(1 - products / np.sqrt(np.outer(lengths[rows], lengths[columns])), 0)


def _decisive(
    apart: np.ndarray,
    permitted: np.ndarray,
    told_apart: np.ndarray,
    shared: int,
    names: int,
    constants: Constants,
) -> list[tuple[int, int]]:
    """Pairs of a study's name and an earlier one, by the Hungarian algorithm.

    The less the two vocabularies overlap, the likelier a name is new, and the nearer its match must
    be beside the runner-up. `shared` of `names` are the same by meaning. A runner-up must be
    `told_apart` from the match, or an earlier name that failed to match would veto all later ones.
    """
    gains = np.where(permitted, np.maximum(constants.same_type - apart, 0), 0)
    pairs = [p for p in zip(*linear_sum_assignment(-gains), strict=True) if gains[p]]
    # A name may cover several types. Those that no other name takes are no rivals of its match.
    covered = (gains > 0) & (apart == apart.min(axis=0))
    covered[:, [column for _, column in pairs]] = False
    overlap = (shared + len(pairs) + covered.sum() - 1) / names
    limit, rivals = (constants.runner_up * max(overlap, 0)) ** 4, np.where(covered, np.inf, apart)
    return [
        (row, column)
        for row, column in pairs
        for others in [
            [
                *np.delete(np.where(told_apart[column], rivals[row], np.inf), column),
                *np.delete(apart[:, column], row),
            ]
        ]
        if apart[row, column] < limit * min(others, default=0)
    ]


def match_names(
    tree: Tree,
    nodes: list[str],
    used: np.ndarray,
    conditions: np.ndarray,
    means: Means,
    constants: Constants,
) -> np.ndarray:
    """For each of `nodes`, the position of the one that names its type.

    `used` is studies × nodes, and `conditions` is nodes × conditions: words that never occur in one
    condition may name its effect, and stay apart.
    The studies join one at a time, those with most known names first.
    """
    into, ancestors = np.arange(len(nodes)), set(tree.parents.values())
    leaves = np.array([node not in ancestors for node in nodes])
    unclear = np.array([node in tree.open_within for node in nodes]) & leaves
    seen, spelled = ~unclear, np.array([tree.labels.get(node, node) for node in nodes])
    numbers = np.array(list(map(is_cluster_number, spelled)))
    for study in np.lexsort(
        (-(used @ means.weights), -used.sum(axis=1), -(used @ seen.astype(int)))
    ):
        own, earlier = np.flatnonzero(used[study] & ~seen), np.unique(into[seen & leaves])
        seen |= used[study]
        if not (len(own) and len(earlier)):
            continue
        members = [[nodes[at] for at in np.flatnonzero(into == kind)] for kind in earlier]
        permitted = [
            [all(tree.may_be_same(nodes[at], other) for other in some) for some in members]
            for at in own
        ]
        elsewhere = np.delete(used, study, axis=0).sum(axis=0) > 0
        shared = int((used[study] & elsewhere).sum() - elsewhere[own].sum())
        names = int(used.sum(axis=1).max())
        apart, free = means.pooled(into).dissimilarities(own, earlier), np.array(permitted)
        free &= (
            (conditions[own] @ conditions[earlier].T > 0) | numbers[own, None] | numbers[earlier]
        )
        users = sum_by_group(used.T.astype(float), into, len(into))[earlier]
        told_apart = (users @ users.T > 0) | np.outer(*[~unclear[earlier]] * 2)
        # Numbers may come from one clustering of all studies. They do if most fit expression.
        same = free & (spelled[own][:, None] == spelled[earlier])
        if 2 * same[linear_sum_assignment(apart)].sum() > same.any(axis=1).sum():
            for row, column in zip(*np.nonzero(same), strict=True):
                if free[row, column]:
                    into[own[row]], free[row], free[:, column] = earlier[column], False, False
                    shared += 1
        for row, column in _decisive(apart, free, told_apart, shared, names, constants):
            into[own[row]] = earlier[column]

    def clarity(at: int) -> tuple[bool, bool, bool, float]:
        return tree.is_declared(nodes[at]), not unclear[at], not numbers[at], means.weights[at]

    return np.array([max(np.flatnonzero(into == kind).tolist(), key=clarity) for kind in into])


def related(names: list[str], used: np.ndarray, means: Means, constants: Constants) -> pd.DataFrame:
    """Types that no study tells apart, and of which each is the other's most alike."""
    dissimilarity = means.dissimilarities(*[np.arange(len(names))] * 2)
    dissimilarity[(means.weights == 0)[:, None] | (means.weights == 0)] = np.inf
    np.fill_diagonal(dissimilarity, np.inf)
    nearest = dissimilarity.argmin(axis=1)
    pairs = [
        (names[one], names[other], dissimilarity[one, other])
        for one, other in enumerate(nearest)
        if one < other
        and nearest[other] == one
        and dissimilarity[one, other] < constants.same_type / 2
        and not (used[:, one] & used[:, other]).any()
    ]
    return related_table(pairs)


def related_table(pairs: list[tuple[str, str, float]]) -> pd.DataFrame:
    kinds = {"type": object, "related_type": object, "dissimilarity": float}
    return pd.DataFrame(pairs, columns=list(kinds)).astype(kinds)
