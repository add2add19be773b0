"""Each batch's labelled groups, matched to the types that all batches share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sida.core.cells import UNLABELLED, Cells
from sida.core.groups import rows_by_group, sum_by_group
from sida.labels.spelling import is_cluster_number, spelling_codes
from sida.model.annotation import vocabulary
from sida.model.annotation.matching import Matching
from sida.model.annotation.similarity import TINY, Means, compare
from sida.model.annotation.unnamed import clusters_by_batch, unnamed_types
from sida.model.constants import FITTING
from sida.model.moments import Moments
from sida.model.training import by_type_and_batch


@dataclass(frozen=True, eq=False)
class Groups:
    """The cells of each label in each batch, and the types that they are matched to."""

    codes: np.ndarray
    """Each cell's group, or -1."""
    labels: np.ndarray
    """`UNLABELLED` for a population that was found among unlabelled cells."""
    batches: np.ndarray
    claims: np.ndarray
    """Groups × types."""
    own_names: np.ndarray
    """Whether the label means nothing outside its batch."""
    shifts: np.ndarray
    """Batches × genes."""
    dissimilarity: np.ndarray
    """Among the named types."""
    indistinct: np.ndarray
    """The pairs of them that batches name side by side, but that differ by noise alone in each."""

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def types(self) -> np.ndarray:
        """-1 for a label that stands for several."""
        return np.where(self.claims.sum(axis=1) == 1, self.claims.argmax(axis=1), -1)

    def candidates(self) -> np.ndarray:
        """Groups × types: the named types that the group's batch has no label for.

        A type that is all but the group's own, and that no batch tells from it, would share its
        cells at random. One that is known from a few cells would draw in all of their batch's kind.
        """
        used = self.claims * (self.sizes >= FITTING.rare_cells)[:, None].astype(float)
        named = self.labels != UNLABELLED
        present = sum_by_group(used, self.batches, len(self.shifts))
        unnamed = (0, len(present.T) - len(self.dissimilarity))
        alike = np.pad(self.dissimilarity < FITTING.same_type, unnamed)
        twins = alike & (present.T @ present == 0) | np.pad(self.indistinct, unnamed)
        others = (present[self.batches] == 0) & ~self.claims & ~(self.claims @ twins)
        known = self.sizes[named] @ self.claims[named] >= FITTING.evidence_cells
        return others & named[:, None] & known


def _in_spreads(moments: Moments) -> tuple[np.ndarray, Callable[[Moments], Means]]:
    """Each gene's spread within these groups, and what gives any groups' means in those units."""
    noise, spread, *_ = moments.variation(FITTING.first_pass_cells)
    unbiased = moments.sizes.sum() / max(1, (moments.sizes - 1).sum())
    error = unbiased * np.sum(noise / spread**2)
    return spread, lambda of: Means(of.means / spread, error / of.sizes, of.sizes)


def _indistinct(groups: Means, batches: np.ndarray, types: np.ndarray) -> np.ndarray:
    met, differ = np.zeros((2, types.max() + 1, types.max() + 1), dtype=bool)
    for rows in rows_by_group(batches):
        rows = rows[groups.sizes[rows] >= FITTING.rare_cells]
        own, pairs = groups.take(rows), np.ix_(types[rows], types[rows])
        noise = FITTING.least_f_ratio * np.add.outer(own.errors, own.errors)
        met[pairs] = True
        differ[pairs] |= own.squared_distances() > noise
    return met & ~differ


def _effective_dimensions(points: np.ndarray) -> float:
    """(tr Σ)² / tr Σ², which is small where a few axes hold the variance."""
    centred = points - points.mean(axis=0)
    squares = (products := centred @ centred.T).diagonal().copy()
    np.fill_diagonal(products, 0)
    return float((squares.mean() ** 2 + TINY) / (np.square(products).mean() + TINY))


def random_batches(cells: Cells, profiles: sparse.csr_matrix, seed: int) -> np.ndarray:
    """The batches whose groups are large and yet do not differ, if another batch's groups do."""
    moments = by_type_and_batch(profiles, cells.label_codes, cells.expression.batch_codes, seed)
    spread, scaled = _in_spreads(moments)
    batches, groups = cells.expression.batch_codes[moments.first], scaled(moments)
    # Each batch is judged by its own noise, which random labels make larger than the others'.
    squares = np.bincount(moments.groups + 1, profiles.power(2) @ spread**-2)[1:]
    within = squares - groups.sizes * np.einsum("ij,ij->i", groups.means, groups.means)
    noise = np.bincount(batches, within) / np.maximum(np.bincount(batches, groups.sizes - 1), 1)
    groups = groups._replace(errors=noise[batches] / groups.sizes)
    dimensions = _effective_dimensions(profiles[:: 1 + len(cells) // 300].toarray() / spread)
    judged = {
        batches[rows[0]]: groups.take(large).differ(dimensions)
        for rows in rows_by_group(batches)
        if len(large := rows[groups.sizes[rows] >= 2 * FITTING.evidence_cells]) > 2
    }
    alike = [batch for batch, differ in judged.items() if not differ]
    return np.array(alike if len(alike) < len(judged) else [], dtype=int)


def _of_different_conditions(
    names: np.ndarray, batch_codes: np.ndarray, conditions: np.ndarray, count: int
) -> np.ndarray:
    """Names × names: those that never share a condition, although their batches' other names do.

    The conditions then share a vocabulary, so a name that one of them has alone is meant.
    """
    known = (names >= 0) & (conditions >= 0)
    of_conditions = np.zeros((conditions.max() + 1, count), dtype=bool)
    of_batches = np.zeros((batch_codes.max() + 1, count), dtype=bool)
    of_conditions[conditions[known], names[known]] = True
    of_batches[batch_codes[known], names[known]] = True
    common = (of_batches & (of_conditions.sum(axis=0) > 1)).sum(axis=1)
    meant = of_batches[2 * common >= of_batches.sum(axis=1)].any(axis=0)
    return np.outer(meant, meant) & ~(of_conditions.T @ of_conditions)


def match_groups(
    cells: Cells, profiles: sparse.csr_matrix, points: np.ndarray, seed: int, by_expression: bool
) -> Groups:
    """Two names stay apart if a batch uses both, or the label table names both."""
    batch_codes, labelled = cells.expression.batch_codes, cells.label_codes >= 0
    used = vocabulary.usage(cells.label_codes, batch_codes)
    parts = vocabulary.declared_parts(cells.types, cells.parents)
    table = vocabulary.resolve(cells.types, parts, used)
    moments = by_type_and_batch(profiles, cells.label_codes, batch_codes, seed)
    labels, batches = cells.label_codes[moments.first], batch_codes[moments.first]
    finest = table.type_codes(labels)
    exact = finest >= 0

    present = np.zeros((len(used), len(table.types)), dtype=np.float32)
    present[batches[exact], finest[exact]] = 1
    declared = np.isin(table.types, [*cells.declared, *cells.parents])
    apart = (present.T @ present > 0) | np.outer(declared, declared)
    names = spelling_codes(table.types, apart)
    distinct = np.zeros((names.max() + 1,) * 2, dtype=bool)
    distinct[tuple(names[side] for side in np.nonzero(apart))] = True
    if design := cells.expression.design:
        kinds = np.append(names, -1)[table.type_codes(cells.label_codes)]
        distinct |= _of_different_conditions(
            kinds, batch_codes, design.cell_conditions, len(distinct)
        )
    spread, scaled = _in_spreads(moments)
    centroids = scaled(moments).take(exact)
    numbered = np.array(list(map(is_cluster_number, table.types)))[finest[exact]]

    def variance_along(group: int, direction: np.ndarray) -> float:
        rows = np.flatnonzero(moments.groups == np.flatnonzero(exact)[group])
        return float(np.var(profiles[rows] @ (direction / spread)))

    matching = Matching(
        centroids, batches[exact], names[finest[exact]], numbered, distinct, variance_along
    )
    matching.run(by_expression)
    codes, types = matching.centroids()

    claims, own_names = np.zeros((len(labels), len(codes)), dtype=bool), np.zeros_like(exact)
    claims[exact, np.searchsorted(codes, matching.types)] = True
    claims[~exact] = table.allowed[labels[~exact]][:, finest[exact]] @ claims[exact]
    own_names[exact] = matching.own_names
    shifts = np.zeros((len(used), profiles.shape[1]), dtype=np.float32)
    shifts[: len(matching.shifts)] = matching.shifts * spread
    among = compare(types, 0, types).dissimilarity
    own = claims[exact].argmax(axis=1)
    indistinct = _indistinct(centroids, batches[exact], own)
    groups = Groups(
        moments.groups, cells.types[labels], batches, claims, own_names, shifts, among, indistinct
    )

    clusters = clusters_by_batch(points, batch_codes, ~labelled, seed)
    if len(codes) < 2 or clusters.max() < 0:
        return groups
    found = Moments(profiles, clusters)
    known = {batch: matching.shifts[batch] for batch in set(batches[exact])}
    raw = compare(centroids, 0, types).dissimilarity[np.arange(len(own)), own]
    raw = raw[(np.bincount(own)[own] > 1) & (centroids.sizes >= FITTING.evidence_cells)]
    effect = float(np.median(raw)) if len(raw) else np.inf
    new = unnamed_types(
        scaled(found),
        batch_codes[found.first],
        types,
        known,
        effect,
        lambda at: profiles[clusters == at].toarray() / spread,
    )
    new = np.append(new, -1)[clusters]
    return _with_unnamed(groups, new, batch_codes) if new.max() >= 0 else groups


def _with_unnamed(groups: Groups, new: np.ndarray, batch_codes: np.ndarray) -> Groups:
    """`new` is each cell's unnamed type, or -1."""
    pairs, at = np.unique(np.c_[new, batch_codes][new >= 0], axis=0, return_inverse=True)
    codes = groups.codes.copy()
    codes[new >= 0] = len(groups.labels) + at.ravel()
    claims = sparse.block_diag([groups.claims, np.eye(new.max() + 1)[pairs[:, 0]]]).toarray() > 0
    labels = np.r_[groups.labels, np.full(len(pairs), UNLABELLED)]
    own_names = np.r_[groups.own_names, np.ones(len(pairs), dtype=bool)]
    batches = np.r_[groups.batches, pairs[:, 1]]
    return replace(
        groups, codes=codes, labels=labels, batches=batches, claims=claims, own_names=own_names
    )
