"""States within a type that a condition makes commoner or rarer, by neighbourhoods of the
embedding, as in Milo (Dann et al. 2021).

A neighbourhood's cells are counted in each sample, against that sample's cells of the type. So a
type that grows as a whole, or whose size differs between donors, makes no state.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sida.changes.regression import f_test, with_adjusted
from sida.core.cells import UNLABELLED, Expression
from sida.core.comparisons import FDR, FEWEST_CELLS, Comparison
from sida.core.design import TINY
from sida.core.groups import capped_sample, rows_by_group
from sida.core.markers import leading
from sida.core.neighbours import graph
from sida.model.populations import by_size
from sida.preprocess import log_normalise

SMALLEST, SIZES = 20, 5
"""Neighbourhoods come in so many sizes, each twice the last, of at most a third of the type."""
COVER, MOST_CENTRES = 8, 2000
"""A cell lies in about so many neighbourhoods of each size. In a large type, they start larger."""
PRIOR_FREEDOM, PRIOR_CELLS, POISSON = 12, 0.5, 1e-8
LEAST_CHANGE = 1.0
"""In log2. A state that grows lowers the share of all the rest, by less than this as a rule."""
MARKER_CELLS = 300


def _neighbourhoods(
    comparison: Comparison, points: np.ndarray, types: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[pd.DataFrame, sparse.csr_matrix]]:
    """For each type and size: the tests, and neighbourhoods × the cells that they speak for."""
    codes, count = comparison.design.codes, len(comparison.design.names)
    for rows in rows_by_group(types):
        sizes = np.bincount(codes[rows] + 1, minlength=count + 1)[1:]
        own = comparison.only(sizes > 0, "").balanced()
        if types[rows[0]] < 0 or own.row()["reason"]:
            continue
        rows, sizes = rows[np.isin(codes[rows], own.samples)], sizes[own.samples]
        cells, model = points[rows], own.model()[0]
        places = sparse.eye(len(points), format="csr")[rows]
        samples = sparse.eye(count, format="csr")[codes[rows]][:, own.samples]
        prior = PRIOR_CELLS * sizes[:, None] / len(rows)
        smallest = max(SMALLEST, 2 * len(sizes), COVER * len(rows) // MOST_CENTRES)
        for k in (k for k in (smallest * 2 ** np.arange(SIZES)).tolist() if 3 * k <= len(rows)):
            centres = cells[rng.permutation(len(rows))[: COVER * len(rows) // k]]
            members, poisson = graph(cells, centres, k), np.full(len(centres), POISSON)
            counts = (members @ samples).T.toarray() + prior
            table = f_test(counts, sizes, model, poisson, TINY, PRIOR_FREEDOM, 1 - k / len(rows))
            if k == smallest:  # an outlying cell is in none, and goes with the nearest
                members = members.maximum(graph(centres, cells, 1).T)
            yield table.assign(size=k), members @ places


def _tested_cells(
    comparison: Comparison, points: np.ndarray, types: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Each cell's change, and its state as a code or -1. `types` are codes, where -1 is none.

    Its change is that of its neighbourhoods, the small ones above all. A neighbourhood speaks for
    the cells whose change is at least half its own, and those that share such cells are one state.
    """
    cells = pd.DataFrame({"log2_fold_change": np.nan, "state": -1}, range(len(points)))
    if not (parts := list(_neighbourhoods(comparison, points, types, rng))):
        return cells.assign(adjusted_p_value=np.nan)
    table = with_adjusted(pd.concat([table for table, _ in parts], ignore_index=True))
    members = sparse.vstack([members for _, members in parts], format="csr")
    changes, weights = table["log2_fold_change"].to_numpy(), table["size"].to_numpy() ** -2.0
    own = pd.Series(changes * weights @ members) / (weights @ members)
    hood, cell = members.nonzero()
    size, along = abs(changes)[hood], own.to_numpy()[cell] * np.sign(changes)[hood]
    agree = (np.minimum(size, along) >= LEAST_CHANGE) & (along >= size / 2)
    hood, cell = hood[agree], cell[agree]
    adjusted, least = table["adjusted_p_value"].to_numpy()[hood], np.where(own.isna(), np.nan, 1)
    np.minimum.at(least, cell, adjusted)
    ends, nodes = np.array([cell, len(points) + hood])[:, adjusted < FDR], len(points) + len(table)
    links = sparse.coo_matrix((np.ones(len(ends.T)), tuple(ends)), (nodes, nodes))
    joined = connected_components(links, directed=False)[1][: len(points)]
    joined = np.where(np.bincount(joined)[joined] >= FEWEST_CELLS, joined, -1)
    return cells.assign(log2_fold_change=own, adjusted_p_value=least, state=joined)


def _named(cells: pd.DataFrame, types: np.ndarray) -> np.ndarray:
    """Such as "NK, up 1" for the largest state of NK cells that became commoner."""
    names, inside = np.full(len(cells), None), cells[cells["state"] >= 0]
    ways = np.where(inside["log2_fold_change"] > 0, "up", "down")
    for (kind, way), codes in inside["state"].groupby([types[inside.index], ways]):
        names[codes.index] = by_size(pd.factorize(codes)[0], 1, f"{kind}, {way}").astype(object)
    return names


def _markers(
    expression: Expression, codes: np.ndarray, kinds: np.ndarray, rng: np.random.Generator
) -> dict[int, str]:
    """Of each state, against the rest of its type, on a sample of the cells."""
    rows = np.flatnonzero(np.isin(kinds, kinds[codes >= 0]))
    groups = np.where(codes >= 0, codes, -1 - kinds)[rows]
    rows = rows[capped_sample(groups, MARKER_CELLS * len(np.unique(groups)), rng)]
    logged, codes, kinds, found = log_normalise(expression.take(rows)), codes[rows], kinds[rows], {}
    measured = expression.measured._replace(codes=expression.measured.codes[rows])
    for code in np.unique(codes[codes >= 0]):
        rest = (kinds == kinds[codes == code][0]) & (codes != code)
        columns = leading(logged, codes == code, [rest], measured.codes, measured)
        found[code] = ", ".join(expression.genes[columns])
    return found


def states(
    comparison: Comparison, expression: Expression, types: np.ndarray, points: np.ndarray, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each state, and one for each cell."""
    rng, design, (baseline, condition) = (
        np.random.default_rng(seed),
        comparison.design,
        comparison.names,
    )
    kinds = np.where(types == UNLABELLED, -1, pd.factorize(types, sort=True)[0])
    cells = _tested_cells(comparison, points, kinds, rng)
    codes, kinds = cells["state"].to_numpy(), np.where(cells["log2_fold_change"].notna(), kinds, -1)
    cells = cells.assign(condition=condition, state=_named(cells, types), significant=codes >= 0)
    markers, records = _markers(expression, codes, kinds, rng), []
    for name, own in cells.groupby("state"):
        held, whole = (
            pd.Series(np.bincount(design.codes[some], minlength=len(design.names)))
            for some in (own.index, kinds == kinds[own.index[0]])
        )
        record = {"state": name, "cell_type": types[own.index[0]], "cells": len(own)}
        for prefix, treated in {"": True, "baseline_": False}.items():
            side = comparison.samples[comparison.treated == treated]
            record[f"{prefix}share"] = (held / whole)[side].mean()
            record[f"{prefix}samples"] = np.count_nonzero(held[side])
        record["log2_fold_change"] = own["log2_fold_change"].median()
        record["adjusted_p_value"] = own["adjusted_p_value"].min()
        record["markers"] = markers[codes[own.index[0]]]
        records.append(record | {"found_in": ", ".join(design.names[held > 0])})
    table = pd.DataFrame(records).assign(baseline=baseline, condition=condition)
    return table, cells.set_axis(expression.obs.index)
