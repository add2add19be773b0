"""Changed genes that may be another type's RNA, which leaked into the droplets of these cells."""

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.core.comparisons import Comparison
from sida.core.design import TINY
from sida.core.groups import sum_by_group

STRONG = 2e-4
"""A type expresses a gene strongly if it has this share of its counts."""
FOREIGN, FEWEST_FOREIGN = 0.1, 5
"""The leak is measured on the strong genes of which this type has under a tenth as much."""
SLACK, LEAST_RATIO = 2, 3


def sources(bulk: AnnData, comparison: Comparison, name: str, changes: pd.Series) -> pd.Series:
    """For each gene that changed in the type `name`: the type that it may have leaked from, or "".

    On the side where the gene is higher, the source has `LEAST_RATIO` times as much, and `SLACK`
    times the change in what it leaked is enough to give the gene's whole change.
    """
    types, own = bulk.obs["cell_type"].array, bulk.obs["cell_type"].cat.categories.get_loc(name)
    sums = []
    for side in (False, True):
        names = comparison.design.names[comparison.samples[comparison.treated == side]]
        rows = bulk.obs["sample"].isin(names).to_numpy()
        sums.append(sum_by_group(bulk.X[rows], types.codes[rows], len(types.categories)).toarray())
    totals = np.sum(sums, axis=2, keepdims=True) + TINY
    shares = sums / totals  # sides × types × genes
    ratios = shares[:, [own]] / (shares + TINY)
    foreign = (shares.min(axis=0) >= STRONG) & (ratios.min(axis=0) < FOREIGN)
    leaks = np.zeros(shares.shape[:2])
    for kind in np.flatnonzero(foreign.sum(axis=1) >= FEWEST_FOREIGN):
        leaks[:, kind] = np.quantile(ratios[:, kind, foreign[kind]], 0.25, axis=1)
    leaks = np.minimum(leaks, totals[..., 0] / totals.sum(axis=1))  # a rare type leaks little
    genes, side = bulk.var_names.get_indexer(changes.index), (changes > 0).to_numpy(int)
    high, low = shares[side, :, genes], shares[1 - side, :, genes]
    leaked = (leaks[side] * high - leaks[1 - side] * low) * (high >= LEAST_RATIO * high[:, [own]])
    enough = SLACK * leaked.max(axis=1) > np.maximum(high[:, own] - low[:, own], 0)
    return pd.Series(np.where(enough, types.categories[leaked.argmax(axis=1)], ""), changes.index)
