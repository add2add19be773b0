"""Groups of unknown cells that may be types which the reference lacks, and their genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sida.core.groups import rows_by_group, sum_by_group
from sida.model.constants import Applying
from sida.model.features import unit_rows
from sida.model.private import upper_mode
from sida.model.reference.classifier import NOVELTY_LIMIT

MARKERS, CUT_AXES = 20, 3
VARIANCE_FLOOR = 0.5
"""Added to a gene's variance, so that rare genes need a real difference too."""
COLUMNS = ["population", "cells", "samples", "nearest_type", "novelty", "genes"]


def _parts(points: np.ndarray, rows: np.ndarray, constants: Applying) -> list[np.ndarray]:
    """Cut wherever there are two modes, as a few cells between two types would join them."""
    centred = points[rows] - points[rows].mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T[-CUT_AXES:][::-1]:
        upper = upper_mode(centred @ axis, np.ones(len(rows)), constants.two_populations)
        if upper is not None and min(upper.sum(), (~upper).sum()) >= constants.population_cells:
            return [
                *_parts(points, rows[upper], constants),
                *_parts(points, rows[~upper], constants),
            ]
    return [rows]


def candidates(
    links: sparse.csr_matrix, points: np.ndarray, novelty: np.ndarray, constants: Applying
) -> np.ndarray:
    """Each context cell's population, or -1: unknown cells, joined where they share neighbours."""
    found, unknown = np.full(len(novelty), -1), np.flatnonzero(novelty > NOVELTY_LIMIT)
    own = links[unknown]
    joined = own @ own.T >= constants.shared_neighbours * constants.neighbours
    for rows in rows_by_group(connected_components(joined, directed=False)[1]):
        clear = np.median(novelty[unknown[rows]]) > constants.population_novelty
        if clear and len(rows) >= constants.population_cells:
            for part in _parts(points, unknown[rows], constants):
                found[part] = found.max() + 1
    return found


def by_vote(links: sparse.csr_matrix, of_context: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The population of most of each unknown cell's neighbours that have one, or -1."""
    if of_context.max() < 0:
        return np.full(len(unknown), -1)
    votes = links @ np.eye(of_context.max() + 2)[of_context + 1][:, 1:]
    return np.where(unknown & votes.any(axis=1), votes.argmax(axis=1), -1)


def merged(departures: np.ndarray, samples: np.ndarray, constants: Applying) -> np.ndarray:
    """A code for each sample's population. Those of different samples that are alike share one."""
    if not len(samples):
        return samples
    unit = unit_rows(departures)
    likeness = np.where(samples[:, None] == samples, -1, unit @ unit.T)
    best = np.zeros(likeness.shape, dtype=bool)
    for rows in rows_by_group(samples):
        best[np.arange(len(best)), rows[likeness[:, rows].argmax(axis=1)]] = True
    return connected_components(best & best.T & (likeness > constants.same_population))[1]


class Markers:
    """Sums of log expression, for each population and then for each type's known cells."""

    def __init__(self, groups: int, genes: int) -> None:
        self.sizes, self.sums = np.zeros(groups), np.zeros((2, groups, genes))

    def add(self, logged: sparse.csr_matrix, groups: np.ndarray) -> None:
        """Cells of group -1 are left out."""
        logged, groups = logged[groups >= 0], groups[groups >= 0]
        self.sizes += np.bincount(groups, minlength=len(self.sizes))
        for sums, values in zip(self.sums, (logged, logged.power(2)), strict=True):
            sums += sum_by_group(values, groups, len(sums)).toarray()

    def moments(self, groups: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        mean, square = self.sums[:, groups].sum(axis=1) / max(self.sizes[groups].sum(), 1)
        return mean, square - mean**2

    def leading(self, group: int, rivals: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """The columns that are most raised, against the rival for which they are least so."""
        mean, variance = self.moments([group])
        raised = [(mean - m) / np.sqrt(variance + v + VARIANCE_FLOOR) for m, v in rivals]
        least = np.min(raised, axis=0)
        return np.argsort(-least, kind="stable")[: min(MARKERS, (least > 0).sum())]


def table(rows: Sequence[tuple]) -> pd.DataFrame:
    kinds = dict.fromkeys(COLUMNS, object) | {"cells": int, "novelty": float}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)
