"""All that is asked of a condition, as tidy tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.changes import abundance, differential
from sida.changes.comparisons import FEWEST_CELLS, baseline_of, comparisons
from sida.changes.pseudobulk import pseudobulk
from sida.core.cells import Expression
from sida.core.design import Design

PAIR = ["cell_type", "condition", "baseline"]
SIZES = ["samples", "baseline_samples"]
TEST = ["log2_fold_change", "standard_error", "p_value", "adjusted_p_value"]
GENES = ["genes_tested", "genes_up", "genes_down"]
COLUMNS = {
    "responses": [*PAIR, "strength", "replicated", *GENES, *SIZES, "adjusted_for", "reason"],
    "differential_expression": [*PAIR, "gene", "mean_count", *TEST],
    "abundance": [*PAIR, "share", "baseline_share", *TEST, *SIZES, "reason"],
    "abundance_by_sample": ["sample", "condition", "cell_type", "cells", "share"],
}


class Changes(NamedTuple):
    pseudobulk: AnnData
    tables: dict[str, pd.DataFrame]


def _strengths(
    expression: Expression, design: Design, members: np.ndarray, baseline: int
) -> list[dict[str, float]]:
    """For each comparison, the distance between the conditions' mean log expression.

    The samples' noise is taken off its square, so that rare types do not seem to respond more.
    """
    means, sizes = design.sample_means(expression.logged_variable, members.astype(float))
    sizes[sizes < FEWEST_CELLS] = 0
    rows: list[dict[str, float]] = []
    for level, row in comparisons(design, baseline, np.flatnonzero(sizes)):
        rows.append({})
        if not row["reason"]:
            found = design.effects(means, sizes)
            pair = np.searchsorted(found.levels, [level, baseline])
            change, variance = found.difference(*pair)
            strength = max(change @ change - variance.sum(), 0) ** 0.5
            rows[-1] = {"strength": strength, "replicated": found.replicated(*pair)}
    return rows


def _table(name: str, parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts or [pd.DataFrame()]).reindex(columns=COLUMNS[name])


def changes(
    expression: Expression, types: np.ndarray, baseline: str | None = None, threads: int = 1
) -> Changes:
    """Without two conditions and a typed cell, everything is empty."""
    design, parts = expression.design, {name: list[pd.DataFrame]() for name in COLUMNS}
    bulk = pseudobulk(expression, design, types) if design else AnnData()
    if design and len(bulk):
        base = baseline_of(design, baseline)
        for name in bulk.obs["cell_type"].cat.categories:
            own = bulk[bulk.obs["cell_type"] == name]
            rows, genes = differential.of_type(own, design, base, threads)
            strengths = pd.DataFrame(_strengths(expression, design, types == name, base))
            parts["responses"].append(pd.DataFrame(rows).join(strengths).assign(cell_type=name))
            parts["differential_expression"] += [part.assign(cell_type=name) for part in genes]
        parts["abundance_by_sample"] = [shares := abundance.by_sample(bulk.obs)]
        parts["abundance"] = [abundance.tests(shares, design, base)]
    tables = {name: _table(name, each) for name, each in parts.items()}
    responses = tables["responses"].astype(dict.fromkeys(GENES, "Int64"))
    tables["responses"] = responses.sort_values("strength", ascending=False, kind="stable")
    return Changes(bulk, tables)
