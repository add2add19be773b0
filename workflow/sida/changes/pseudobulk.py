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


def _summed(
    count: int, block: sparse.csr_matrix, groups: np.ndarray
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Each group's sums, and the total of what its values have beyond whole numbers."""
    sums = sum_by_group(block := block.astype(np.float64), groups, count)
    block.data %= 1
    return sums, np.bincount(groups, block @ np.ones(block.shape[1]), count)


def pseudobulk(expression: Expression, design: Design, types: np.ndarray) -> AnnData:
    """A row for each sample and type that has cells. `obs["counts"]` is whether `X` holds counts.

    Where it is false, the cells held other values, and the row is empty.
    """
    known = (design.codes >= 0) & (types != UNLABELLED)
    groups = np.full(len(types), -1)
    groups[known] = pair_codes(np.unique(types[known], return_inverse=True)[1], design.codes[known])
    count = groups.max() + 1
    sums, fractions = sparse.csr_matrix((count + 1, len(expression.genes))), np.zeros(count + 1)
    for _, (own, inexact) in over(expression.matrix, partial(_summed, count + 1), groups + 1):
        sums += own
        fractions += inexact
    first = np.flatnonzero(known)[np.unique(groups[known], return_index=True)[1]]
    obs = {
        "sample": as_text(design.names[design.codes[first]]),
        "condition": as_text(design.levels[design.cell_conditions[first]]),
        "cell_type": as_text(types[first]),
        "cells": np.bincount(groups[known]),
        "counts": fractions[1:] == 0,
    }
    counts = (sparse.diags(1.0 * obs["counts"]) @ sums[1:]).astype(np.int64)
    var = pd.DataFrame(index=pd.Index(expression.genes, dtype=object))
    return AnnData(counts, pd.DataFrame(obs).rename(index=str), var)
