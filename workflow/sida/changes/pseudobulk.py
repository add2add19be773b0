"""Counts summed by sample and type."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.blocks import over
from sida.core.cells import UNLABELLED, Expression
from sida.core.columns import as_text
from sida.core.design import Design
from sida.core.groups import pair_codes, sum_by_group
from sida.core.measured import MEASURED


def _summed(count: int, block: sparse.csr_matrix, groups: np.ndarray) -> sparse.csr_matrix:
    return sum_by_group(block.astype(np.float64), groups, count)


def pseudobulk(expression: Expression, design: Design, types: np.ndarray) -> AnnData:
    """A row for each sample and type that has cells, with its sums rounded to whole counts.

    Where `obs["counts"]` is false, the cells held other values than counts, and the row is empty.
    If some cells did not measure a gene, `layers["measured"]` says which sums are whole.
    """
    known = (design.codes >= 0) & (types != UNLABELLED)
    groups = np.full(len(types), -1)
    groups[known] = pair_codes(np.unique(types[known], return_inverse=True)[1], design.codes[known])
    count = groups.max() + 1
    sums = sum(own for _, own in over(expression.matrix, partial(_summed, count + 1), groups + 1))
    uncounted = expression.obs.filter(["dataset"]).isin(expression.uncounted).any(axis=1)
    first = np.flatnonzero(known)[np.unique(groups[known], return_index=True)[1]]
    obs = {
        "sample": as_text(design.names[design.codes[first]]),
        "condition": as_text(design.levels[design.cell_conditions[first]]),
        "cell_type": as_text(types[first]),
        "cells": np.bincount(groups[known]),
        "counts": np.bincount(groups[known], uncounted[known]) == 0,
    }
    if design.scores is not None:
        order = pd.Index(design.levels[np.argsort(design.scores)], dtype=object)
        obs["condition"] = pd.Categorical(obs["condition"], order, ordered=True)
    counts = (sparse.diags(1.0 * obs["counts"]) @ sparse.csr_matrix(sums)[1:]).rint()
    var = pd.DataFrame(index=pd.Index(expression.genes, dtype=object))
    bulk = AnnData(counts.astype(np.int64), pd.DataFrame(obs).rename(index=str), var)
    if not expression.measured.table.all(axis=None):
        bulk.layers[MEASURED] = expression.measured.cells(groups, count) == obs["cells"][:, None]
    return bulk
