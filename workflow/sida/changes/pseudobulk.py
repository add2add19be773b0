"""Counts summed by sample and type."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.cells import UNLABELLED, Expression
from sida.core.columns import as_text
from sida.core.design import Design
from sida.core.groups import pair_codes, sum_by_group
from sida.preprocess import row_chunks


def pseudobulk(expression: Expression, design: Design, types: np.ndarray) -> AnnData:
    """A row for each sample and type that has cells. `obs["counts"]` is whether `X` holds counts.

    Where it is false, the cells held other values, and the row is empty.
    """
    known = (design.codes >= 0) & (types != UNLABELLED)
    groups = np.full(len(types), -1)
    groups[known] = pair_codes(np.unique(types[known], return_inverse=True)[1], design.codes[known])
    count, values = groups.max() + 1, expression.values
    sums, fractions = sparse.csr_matrix((count + 1, values.shape[1])), np.zeros(count + 1)
    for rows in row_chunks(values):
        block = values[rows].astype(np.float64)
        sums += sum_by_group(block, groups[rows] + 1, count + 1)
        block.data = block.data % 1
        fractions += np.bincount(groups[rows] + 1, block @ np.ones(block.shape[1]), count + 1)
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
