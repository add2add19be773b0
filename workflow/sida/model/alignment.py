"""Moving batches onto each other: point = type + state + batch + batch × type + batch × state.

A state is a soft cluster within a type. Each level's shift is a ridge estimate, shrunk to the level
above. So a few cells follow their batch, and a type or state that one batch alone has gets no shift
of its own. Before any type is known, all cells are one type, and its states are the clusters.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from scipy.sparse.csgraph import laplacian

from sida.core.groups import rows_by_group, sum_by_group
from sida.model.constants import Constants
from sida.model.linalg import (
    TINY,
    closeness,
    codes_of,
    dots,
    group_means,
    kmeans,
    nearest_centre,
    normalised,
    squares,
    unit_rows,
)

Members = tuple[np.ndarray, np.ndarray]
"""Cells × types: the weights that estimate a type's moves, and those that apply them."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Where the types and their states lie once aligned. Any batch can be moved onto them."""

    centres: Annotated[np.ndarray, "types dimensions"]
    states: Annotated[np.ndarray, "states dimensions"]
    state_types: Annotated[np.ndarray, "states"]

    def of_types(self, types: np.ndarray) -> "Targets":
        kept = np.isin(self.state_types, types)
        own = np.searchsorted(types, self.state_types[kept])
        return Targets(self.centres[types], self.states[kept], own)


def batch_shifts(
    points: np.ndarray,
    batches: np.ndarray,
    members: np.ndarray,
    prior_cells: float,
    centres: np.ndarray | None = None,
) -> np.ndarray:
    """Each cell's batch offset in the model point = type + batch, so that make-up does not count.

    The types' `centres` are estimated too, unless they are given.
    """
    count = (codes := codes_of(batches)).max() + 1
    counts = sum_by_group(members, codes, count).astype(np.float64)
    totals = sum_by_group(points * members.sum(axis=1, keepdims=True), codes, count)
    sizes = counts.sum(axis=1) + prior_cells
    if centres is None:
        shares = normalised(counts, axis=0)
        system = np.diag(sizes) - shares @ counts.T
        shifts = np.linalg.solve(system, totals - shares @ (members.T @ points))
    else:
        shifts = (totals - counts @ centres) / sizes[:, None]
    return shifts.astype(np.float32)[codes]


def _soft(
    points: np.ndarray, centres: np.ndarray, weights: np.ndarray, softness: float
) -> np.ndarray:
    """Points × centres, in proportion to their probabilities."""
    near = closeness(points, centres)
    near -= (best := near.max(axis=1))[:, None]
    variance = abs(float((squares(points) - 2 * best) @ weights / weights.sum())) / points.shape[1]
    return np.exp(near / (softness * variance + TINY), out=near)


def _state_shifts(
    points: np.ndarray,
    batches: np.ndarray,
    weights: np.ndarray,
    shifts: np.ndarray,
    states: np.ndarray,
    constants: Constants,
    free: np.ndarray | None = None,
    fixed: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Refine each cell's shift, and the states unless they are `fixed`. With each cell's state.

    The cells come sorted by batch. `free` is of a type, from `_type_shifts`. Without it, the states
    are clusters, which are assigned by angle and pushed to mix (Harmony, Korsunsky et al. 2019).
    """
    clusters = free is None
    _, starts, codes = np.unique(batches, return_index=True, return_inverse=True)
    parts = [slice(*ends) for ends in pairwise([*starts.tolist(), len(points)])]
    view, shifts = unit_rows if clusters else np.asarray, shifts.copy()
    sizes, push = np.bincount(codes, weights)[:, None], np.ones((len(parts), len(states)), "f4")
    for _ in range(constants.alignment_rounds // (1 + fixed)):
        aligned = points - shifts
        shares = _soft(view(aligned), view(states), weights, constants.softness)
        shares = normalised(shares * push[codes] if clusters else shares)
        weighted = shares * weights[:, None]
        counts, prior = np.add.reduceat(weighted, starts), np.asarray(constants.prior_cells)
        if clusters:
            expected = sizes * counts.sum(axis=0) / sizes.sum()
            wanted = ((2 * expected + 1) / (counts + expected + 1)) ** constants.diversity
            push = np.sqrt(push * wanted, dtype=np.float32)
            prior = prior + constants.cluster_ridge * expected[:, :, None]
        if not fixed:
            states = weighted.T @ aligned / (counts.sum(axis=0)[:, None] + TINY)
        sums = np.array([weighted[rows].T @ points[rows] for rows in parts])
        excess = sums - counts[:, :, None] * states
        whole = excess.sum(axis=1, keepdims=True) / (sizes[:, :, None] + constants.prior_cells)
        offsets = ((excess - counts[:, :, None] * whole) / (counts[:, :, None] + prior)).astype(
            "f4"
        )
        offsets = whole.astype("f4") + (offsets if free is None else offsets @ free)
        for rows, own in zip(parts, offsets, strict=True):
            np.matmul(shares[rows], own, out=shifts[rows])
        if not fixed:
            shifts -= weights @ shifts / weights.sum()
    return shifts, states, shares.argmax(axis=1)


def _anchored_shifts(
    points: np.ndarray, batches: np.ndarray, constants: Constants, rng: np.random.Generator
) -> np.ndarray:
    """Each cell's offset, by least squares on anchors: mutually nearest centres of two batches.

    Centring each batch would put one of a single sorted type in the middle of all the others.
    """
    parts = [points[rows] for rows in rows_by_group(batches)]
    own = [
        kmeans(p, min(len(p) // constants.state_cells, constants.most_states), rng) for p in parts
    ]
    centres, of = np.vstack(own), np.repeat(np.arange(len(own)), list(map(len, own)))
    starts, shifts = np.searchsorted(of, np.arange(len(own))), np.zeros_like(centres)
    for _ in range(constants.em_rounds):
        near = closeness(moved := centres - shifts, moved)
        best = near == np.maximum.reduceat(near, starts, axis=1)[:, of]
        pairs = (best & best.T & (of[:, None] != of)).astype(np.float32)
        summed = sum_by_group(laplacian(pairs), of, len(own))
        system = sum_by_group(summed.T, of, len(own)) + np.bincount(batches) / len(batches)
        shifts = np.linalg.solve(system, summed @ centres).astype(np.float32)[of]
    # An anchor then closes its own gap too, as far as that points the way of its batches' offset.
    one, other = np.nonzero(pairs)
    gaps, offsets = (unit_rows(each[one] - each[other]) for each in (centres, shifts))
    pairs[one, other] = np.maximum(dots(gaps, offsets), 0) ** 2
    system = (links := laplacian(pairs)) + np.float32(constants.anchor_ridge) * np.eye(
        len(of), dtype="f4"
    )
    shifts += np.linalg.solve(system, links @ (centres - shifts))
    return shifts[
        np.concatenate([s + nearest_centre(*p) for s, *p in zip(starts, parts, own, strict=True)])
    ]


def align_clusters(
    points: np.ndarray, batches: np.ndarray, constants: Constants, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The points aligned without labels, and each one's cluster. They come sorted by batch."""
    shifts, weights = _anchored_shifts(points, batches, constants, rng), np.ones(len(points), "f4")
    count = min(len(points) // constants.enough_cells, constants.most_clusters)
    start = kmeans(unit_rows(points - shifts), count, rng)
    shifts, _, found = _state_shifts(points, batches, weights, shifts, start, constants)
    return points - shifts, codes_of(found)


def variety_of(
    points: np.ndarray, aligned: np.ndarray, clusters: np.ndarray, batches: np.ndarray
) -> np.ndarray:
    """For each cell, from 0 to 1: whether its batch has the several kinds that show a batch effect.

    A batch of one kind is moved onto its nearest cluster, whether or not it belongs there.
    """
    centres = group_means(aligned, clusters)[clusters]
    centres -= group_means(centres, batches)[batches]
    spreads = group_means(dots(centres, points)[:, None], batches).clip(min=0)
    return np.minimum(2 * spreads[batches, 0] / (spreads.max() + TINY), 1) ** 2


def _type_shifts(
    points: np.ndarray, batches: np.ndarray, weights: np.ndarray, constants: Constants
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's first shift, and the matrix that keeps the part of a shift that is `free`.

    Along an axis on which a type varies much within batches, they may differ in their make-up. So
    there a batch is not centred, and its states all move alike: no gap within it can be closed.
    """
    sizes = np.bincount(batches, weights).astype(np.float32)[:, None]
    sums = sum_by_group(points * weights[:, None], batches, len(sizes))
    variances, axes = np.linalg.eigh((points.T * weights) @ points - sums.T @ (sums / sizes))
    rigid = constants.rigid_variance * abs(variances).mean() + TINY
    free = (axes / (1 + (variances / rigid) ** 2)) @ axes.T
    return (sums / (sizes + constants.prior_cells) @ free)[batches], free


def align(
    points: np.ndarray,
    batches: np.ndarray,
    members: Members,
    constants: Constants,
    onto: Targets | np.random.Generator,
) -> tuple[np.ndarray, Targets]:
    """Move batches onto the given targets, or onto each other to find some.

    Labels help to estimate each type's moves, but a cell's share in them follows expression. So two
    cells of one batch that express alike move alike, whatever they are called.
    """
    (fitted, applied), given = members, onto if isinstance(onto, Targets) else None
    shifted = points - batch_shifts(
        points, batches, fitted, constants.prior_cells, given.centres if given else None
    )
    centres = given.centres if given else normalised(fitted, axis=0).T @ shifted
    aligned, order, found = shifted.copy(), np.argsort(batches, kind="stable"), {}
    present = np.ascontiguousarray((np.maximum(*members) > constants.least_membership)[order].T)
    for kind in np.flatnonzero(present.any(axis=1)):
        rows = order[present[kind]]
        own, codes, weights = shifted[rows] - centres[kind], codes_of(batches[rows]), fitted[rows]
        weights = weights[:, kind] + np.float32(TINY)
        shifts, free = _type_shifts(own, codes, weights, constants)
        if isinstance(onto, Targets):
            states = onto.states[onto.state_types == kind] - centres[kind]
        else:
            count = min(int(weights.sum() / constants.state_cells), constants.most_states)
            states = kmeans(own - shifts, count, onto, weights)
        if not len(states):  # the targets' cells had none of this type
            continue
        if len(states) > 1:
            shifts, states, _ = _state_shifts(
                own, codes, weights, shifts, states, constants, free, bool(given)
            )
        aligned[rows] -= applied[rows, kind, None] * shifts
        found[kind] = states + centres[kind]
    kinds = np.repeat(list(found), list(map(len, found.values()))).astype(int)
    return aligned, given or Targets(centres, np.vstack([centres[:0], *found.values()]), kinds)
