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


def tested_cells(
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
    needed = np.maximum(abs(changes) / 2, LEAST_CHANGE)[hood]
    agree = (own.to_numpy()[cell] * np.sign(changes)[hood] >= needed) & (
        abs(changes)[hood] >= LEAST_CHANGE
    )
    cell, hood, adjusted = cell[agree], hood[agree], table["adjusted_p_value"].to_numpy()
    least = np.where(own.isna(), np.nan, 1)
    np.minimum.at(least, cell, adjusted[hood])
    found, nodes = adjusted[hood] < FDR, len(points) + len(table)
    links = sparse.coo_matrix(
        (found[found], (cell[found], len(points) + hood[found])), (nodes,) * 2
    )
    joined = connected_components(links, directed=False)[1][: len(points)]
    large = np.bincount(joined) >= FEWEST_CELLS
    states = np.where(large, np.cumsum(large) - 1, -1)[joined]
    return cells.assign(log2_fold_change=own, adjusted_p_value=least, state=states)


def states(
    comparison: Comparison, expression: Expression, types: np.ndarray, points: np.ndarray, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each state, and one for each cell."""
    rng, design, row = np.random.default_rng(seed), comparison.design, comparison.row()
    kinds = np.where(types == UNLABELLED, -1, pd.factorize(types, sort=True)[0])
    cells = tested_cells(comparison, points, kinds, rng).assign(condition=row["condition"])
    codes, tested = cells["state"].to_numpy(), cells["log2_fold_change"].notna().to_numpy()
    names = np.full(len(cells), None)
    lowered, inside = cells["log2_fold_change"].to_numpy() < 0, np.flatnonzero(codes >= 0)
    for rows in (inside[part] for part in rows_by_group((2 * kinds + lowered)[inside])):
        word = f"{types[rows[0]]}, {'down' if lowered[rows[0]] else 'up'}"
        names[rows] = by_size(pd.factorize(codes[rows])[0], word).astype(object)
    cells = cells.assign(state=pd.Categorical(names), significant=codes >= 0)
    rows = np.flatnonzero(tested & np.isin(kinds, kinds[codes >= 0]))
    groups = np.where(codes >= 0, codes, -1 - kinds)[rows]
    rows = rows[capped_sample(groups, MARKER_CELLS * len(np.unique(groups)), rng)]
    logged, records = log_normalise(expression.take(rows)), []
    measured = expression.measured._replace(codes=expression.measured.codes[rows])
    sides = [comparison.samples[comparison.treated == side] for side in (True, False)]
    for name, own in cells.groupby("state", observed=True):
        first = own.index[0]
        typed, inside = kinds[rows] == kinds[first], codes[rows] == codes[first]
        raised = leading(logged, inside, [typed & ~inside], measured.codes, measured)
        held, whole = (
            np.bincount(design.codes[some], minlength=len(design.names))
            for some in (own.index, tested & (kinds == kinds[first]))
        )
        record = {"state": name, "cell_type": types[first], "cells": len(own)}
        for prefix, side in zip(("", "baseline_"), sides, strict=True):
            record[f"{prefix}share"] = (pd.Series(held) / whole)[side].mean()
            record[f"{prefix}samples"] = np.count_nonzero(held[side])
        record["log2_fold_change"] = own["log2_fold_change"].median()
        record["adjusted_p_value"] = own["adjusted_p_value"].min()
        record["markers"] = ", ".join(expression.genes[raised])
        records.append(row | record | {"found_in": ", ".join(design.names[held > 0])})
    return pd.DataFrame(records), cells.set_axis(expression.obs.index)
