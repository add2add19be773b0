"""Matching, by expression, the names whose meaning is not known: cluster numbers and odd words.

Names that the ontology or the label table tell apart are never merged. Those that are only alike
are reported as related.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import expit

from sida.labels.spelling import is_cluster_number
from sida.labels.tree import Tree
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, group_weights
from sida.model.linalg import TINY, codes_of, dots, group_means, normalised, squares

TERMS = ("shared shift", "aligned distance", "lead", "overlap", "names", "constant")
FAR, CLEAR_LEAD = 9, 3
"""Caps on the terms: of a runner-up's distance, and of its ratio to that of the pair."""


class Means(NamedTuple):
    """Of each name's cells."""

    profiles: np.ndarray
    centres: np.ndarray
    """Once batches are aligned without labels."""
    scatter: np.ndarray
    """About that centre."""
    errors: np.ndarray
    """The variance of its mean, as a multiple of one cell's."""
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        profiles: sparse.csr_matrix,
        points: np.ndarray,
        codes: np.ndarray,
        constants: Constants,
    ) -> "Means":
        sizes, centres = np.bincount(codes), group_means(points, codes)
        scatter = np.bincount(codes, squares(points - centres[codes])) / sizes
        weights = group_weights(sizes, constants)
        return cls(group_means(profiles, codes), centres, scatter, 1 / sizes, weights)

    def pooled(self, rows: np.ndarray, codes: np.ndarray) -> "Means":
        """Those at `rows`, one for each of their codes."""
        totals = np.bincount(codes := codes_of(codes), self.weights[rows])
        shares = (self.weights[rows] / totals[codes]).astype(np.float32)
        pool = sparse.csr_matrix((shares, (codes, rows)), (len(totals), len(self.weights)))
        return Means._make([*(pool @ own for own in self[:3]), pool.power(2) @ self.errors, totals])


def dissimilarities(model: Discriminant, *sets: Means) -> np.ndarray:
    """1 − cosine, about the centre of all: 0 for equal means, and 1 for unrelated ones."""
    means, _, _, errors, weights = map(np.concatenate, zip(*sets, strict=True))
    means -= normalised(np.minimum(weights, 1), axis=0) @ means
    products = means @ model.times_precision(means).T
    lengths = np.maximum(np.diag(products) - model.noise_length * errors, 1)
    return np.maximum(1 - products / np.sqrt(np.outer(lengths, lengths)), 0)


@dataclass(frozen=True, eq=False)
class Comparison:
    """One study's names, as rows, beside those of the studies before it."""

    model: Discriminant
    own: Means
    earlier: Means
    apart: np.ndarray
    constants: Constants

    @classmethod
    def of(
        cls, model: Discriminant, own: Means, earlier: Means, constants: Constants
    ) -> "Comparison":
        apart = dissimilarities(model, own, earlier)[: (count := len(own.weights)), count:]
        return cls(model, own, earlier, apart, constants)

    def paired(self, same: np.ndarray, permitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that are known to be the `same`, and others by the Hungarian algorithm."""
        gains = permitted * np.maximum(self.constants.alike - self.apart, 0) + same * same.size
        rows, columns = linear_sum_assignment(gains, maximize=True)
        return rows[kept := gains[rows, columns] > 0], columns[kept]

    def terms(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Pairs × `TERMS`. If two names are one type, they differ as the other pairs do."""
        own, earlier = (
            Means._make(part[at] for part in means)
            for means, at in ((self.own, rows), (self.earlier, columns))
        )
        others = np.minimum(own.weights, earlier.weights) * (1 - np.eye(len(rows), dtype="f4"))
        gaps = (own.profiles - earlier.profiles) / np.sqrt(self.model.variances)
        shifts = others @ gaps
        lengths = squares(gaps) - self.model.noise_length * (own.errors + earlier.errors)
        shared = dots(gaps, shifts) / np.sqrt(np.maximum(lengths, 1) * squares(shifts) + TINY)
        floor = self.constants.misfit_floor
        distances = cdist(self.own.centres, self.earlier.centres, "sqeuclidean")
        distances /= np.add.outer(self.own.scatter, self.earlier.scatter) + TINY

        def leads(apart: np.ndarray) -> np.ndarray:
            """ln of how much further each pair's runner-up is."""
            rivals = apart.copy()
            rivals[rows, columns] = np.inf
            runner_up = np.minimum(rivals[rows].min(axis=1), rivals[:, columns].min(axis=0))
            return np.log((np.minimum(runner_up, FAR) + floor) / (apart[rows, columns] + floor))

        names = max(np.minimum(means.weights, 1).sum() for means in (self.own, self.earlier))
        overlap = others @ np.minimum(np.exp(leads(self.apart)), CLEAR_LEAD) / names
        near = np.log(distances[rows, columns] + floor)
        fixed = np.tile([np.log(self.apart.size), 1], (len(rows), 1))
        return np.column_stack([shared, near, leads(distances), overlap, fixed])


def match_names(
    tree: Tree,
    nodes: list[str],
    uses: tuple[np.ndarray, np.ndarray],
    conditions: np.ndarray,
    means: Means,
    model: Discriminant,
    constants: Constants,
) -> np.ndarray:
    """For each of `nodes`, the position of the one that names its type.

    `uses` are the study and the node of each of `means`. `conditions` is nodes × conditions: words
    that never occur in one condition may name its effect, and stay apart.
    The studies join one at a time, those with most known names first.
    """
    (studies, codes), into, ancestors = uses, np.arange(len(nodes)), set(tree.parents.values())
    leaves = np.array([node not in ancestors for node in nodes])
    unclear = np.array([node in tree.open_within for node in nodes]) & leaves
    seen, spelled = ~unclear, np.array([tree.labels.get(node, node) for node in nodes])
    numbers = np.array(list(map(is_cluster_number, spelled)))
    for study in np.lexsort(
        [-np.bincount(studies, by) for by in (means.weights, None, seen[codes])]
    ):
        here, before = (
            np.flatnonzero(mask & leaves[codes])
            for mask in (studies == study, (studies != study) & seen[codes])
        )
        own, earlier = np.unique(into[codes[here]]), np.unique(into[codes[before]])
        new, seen[codes[here]] = ~seen[own], True
        if not (new.any() and len(earlier)):
            continue
        ours, theirs = (means.pooled(rows, into[codes[rows]]) for rows in (here, before))
        both, same = Comparison.of(model, ours, theirs, constants), own[:, None] == earlier
        free = (conditions[own] @ conditions[earlier].T > 0) | numbers[own, None] | numbers[earlier]
        equal = spelled[own][:, None] == spelled[earlier]
        free &= new[:, None] & (equal | (both.apart < constants.alike))
        for row, column in zip(*np.nonzero(free), strict=True):
            members = np.flatnonzero(into == earlier[column])
            free[row, column] = all(tree.may_be_same(nodes[own[row]], nodes[at]) for at in members)
        # Numbers may come from one clustering of all studies. They do if most fit expression.
        equal &= free
        if 2 * equal[linear_sum_assignment(both.apart)].sum() > equal.any(axis=1).sum():
            same |= equal
        rows, columns = both.paired(same, free)
        chances = expit(both.terms(rows, columns) @ constants.matching_weights)
        merged = same[rows, columns] | (chances > constants.confident)
        into[own[rows[merged]]] = earlier[columns[merged]]

    sizes = np.bincount(codes, means.weights)

    def clarity(at: int) -> tuple[bool, bool, bool, float]:
        return tree.is_declared(nodes[at]), not unclear[at], not numbers[at], sizes[at]

    return np.array([max(np.flatnonzero(into == kind).tolist(), key=clarity) for kind in into])


def related(
    names: list[str], used: np.ndarray, dissimilarity: np.ndarray, constants: Constants
) -> pd.DataFrame:
    """Types that no study tells apart, and of which each is the other's most alike."""
    nearest = (dissimilarity + np.diag(np.full(len(names), np.inf))).argmin(axis=1)
    pairs = [
        (names[one], names[other], dissimilarity[one, other])
        for one, other in enumerate(nearest)
        if one < other
        and nearest[other] == one
        and dissimilarity[one, other] < constants.related
        and not (used[:, one] & used[:, other]).any()
    ]
    return related_table(pairs)


def related_table(pairs: list[tuple[str, str, float]]) -> pd.DataFrame:
    kinds = {"type": object, "related_type": object, "dissimilarity": float}
    return pd.DataFrame(pairs, columns=list(kinds)).astype(kinds)
