"""Keeping a condition through the alignment, as far as it replicates within each type.

The cells are aligned twice: all together, which removes the condition, and each condition alone,
which keeps its own states. Each type lies between the two, by how far its conditions stand out
from the differences between their samples.
"""

from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sida.core.design import CLEAR_SHARE, HALF_WEIGHT_CELLS, Design, between_ends
from sida.core.groups import pair_codes, rows_by_group
from sida.model.alignment import Members, Targets, align, batch_shifts
from sida.model.constants import Constants
from sida.model.linalg import TINY


def _distinct(design: Design, means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each condition's class. One real effect must not carry the others' chance differences."""
    classes = np.arange(len(design.levels))
    while len((found := design.effects(means, sizes, classes[design.conditions])).levels) > 2:
        pairs = combinations(range(len(found.levels)), 2)
        share, one, other = min((found.replicated(*pair), *pair) for pair in pairs)
        if share >= CLEAR_SHARE:
            break
        classes[classes == found.levels[other]] = found.levels[one]
    return classes


def _effects(
    design: Design, judged: np.ndarray, measured: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Each condition's offset in `measured`, the share that replicates in `judged`, and the number
    of cells outside the largest class of conditions.

    A trend is a straight line, unless the conditions stand out more as unrelated groups.
    """
    means, sizes = design.sample_means(judged, weights)
    moved, ways = design.sample_means(measured, weights)[0], []
    if design.scores is not None and (line := design.effects(means, sizes, trend=True)).freedom:
        ends = design.effects(moved, sizes, trend=True).means
        if len(ends) > 1:
            places = between_ends(design.scores) @ ends
            places -= np.average(places[design.conditions], axis=0, weights=sizes)
            ways.append((line.replicated(), places, design.conditions))
    if not ways or 2 * len(design.levels) <= len(design.names):  # as groups, they need replicates
        grouped = (classes := _distinct(design, means, sizes))[design.conditions]
        found, places = (
            design.effects(moved, sizes, grouped),
            np.zeros((len(classes), len(moved.T))),
        )
        cells = np.bincount(grouped, sizes)[found.levels]
        places[found.levels] = found.means - cells @ found.means / (cells.sum() + TINY)
        ways.append((design.effects(means, sizes, grouped).replicated(), places[classes], grouped))
    share, offsets, grouped = max(ways, key=lambda way: way[0])
    cells = np.bincount(grouped, sizes)
    return offsets.astype(np.float32), share, float(cells.sum() - cells.max())


class Kept(NamedTuple):
    shares: np.ndarray
    """Of each type's difference between conditions."""
    offsets: np.ndarray
    """Conditions × types × axes: from where a condition alone put a type to where it belongs."""

    def apply(
        self, together: np.ndarray, apart: np.ndarray, conditions: np.ndarray, applied: np.ndarray
    ) -> np.ndarray:
        weights = applied * self.shares.astype(np.float32)
        embedding = together + weights.sum(axis=1, keepdims=True) * (apart - together)
        for level, offsets in enumerate(self.offsets):
            embedding[conditions == level] += weights[conditions == level] @ offsets
        return embedding


def _kept(
    points: np.ndarray,
    apart: np.ndarray,
    batch_codes: np.ndarray,
    design: Design,
    members: Members,
    constants: Constants,
) -> Kept:
    """`apart` is `points` with each condition aligned alone."""
    conditions, count = design.cell_conditions, members[0].shape[1]
    known = conditions >= 0
    shifts = batch_shifts(
        points, pair_codes(batch_codes, conditions + 1), members[0], constants.prior_cells
    )
    offsets, overall, _ = _effects(design, shifts, shifts, known.astype(float))
    cleaned = points - shifts + offsets[conditions]
    kept = Kept(np.zeros(count), np.zeros((len(design.levels), count, points.shape[1]), "f4"))
    for kind, (weight, share) in enumerate(zip(members[0].T, members[1].T, strict=True)):
        rows = np.flatnonzero(known & (np.maximum(weight, share) > constants.least_membership))
        if not len(rows):
            continue
        weights = np.zeros(len(points))
        weights[rows] = weight[rows] + TINY
        offsets, own, contrasted = _effects(design, points, cleaned, weights)
        # A type that one condition has nearly alone cannot be tested, and follows the others.
        kept.shares[kind] = overall + (own - overall) * contrasted / (
            contrasted + HALF_WEIGHT_CELLS
        )
        centre = np.average(cleaned[rows], axis=0, weights=weights[rows])
        for level in (rows[part] for part in rows_by_group(conditions[rows])):
            code, placed = conditions[level[0]], np.average(apart[level], 0, weights[level])
            kept.offsets[code, kind] = centre + offsets[code] - placed
    return kept


@dataclass
class Aligner:
    """The first cells that it is given set the targets, and all later ones are moved onto those."""

    constants: Constants
    rng: np.random.Generator
    targets: dict[int, Targets] = field(default_factory=dict)
    """Of each condition alone, and under -1 of all cells together."""
    kept: Kept | None = None

    def __call__(
        self, points: np.ndarray, batches: np.ndarray, members: Members, design: Design | None
    ) -> np.ndarray:
        def aligned(rows: np.ndarray | slice, level: int) -> np.ndarray:
            own, onto = (members[0][rows], members[1][rows]), self.targets.get(level, self.rng)
            moved, self.targets[level] = align(
                points[rows], batches[rows], own, self.constants, onto
            )
            return moved

        together = aligned(slice(None), -1)
        if not design:
            return together
        apart, conditions = np.empty_like(together), design.cell_conditions
        for rows in rows_by_group(conditions):
            apart[rows] = aligned(rows, int(conditions[rows[0]]))
        self.kept = self.kept or _kept(points, apart, batches, design, members, self.constants)
        return self.kept.apply(together, apart, conditions, members[1])
