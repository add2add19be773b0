"""Tables of what the cells are: each type's marker genes, and each batch's make-up."""

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Expression
from sida.core.groups import capped_sample, sum_by_group
from sida.preprocess import log_normalise

CELLS, GENES_PER_TYPE, FEWEST_CELLS = 20_000, 3, 3
MOST_TYPES = 30
VARIANCE_FLOOR = 0.5


def markers(expression: Expression, types: np.ndarray) -> pd.DataFrame:
    """The commonest types' leading genes, with their `mean` and detected `share` in each such type.

    A gene leads by how far it is raised above the type that expresses it next most.
    """
    sizes = pd.Series(types[types != UNLABELLED]).value_counts()
    names = np.sort(sizes.index[sizes >= FEWEST_CELLS][:MOST_TYPES].to_numpy(dtype=str))
    if len(names) < 2:
        return pd.DataFrame(columns=["marker_of", "gene", "cell_type", "mean", "share"])
    rows = np.flatnonzero(np.isin(types, names))
    rows = rows[capped_sample(np.searchsorted(names, types[rows]), CELLS, np.random.default_rng(0))]
    codes, logged = np.searchsorted(names, types[rows]), log_normalise(expression.take(rows))
    mean, square, share = (
        sum_by_group(values, codes, len(names)).toarray() / np.bincount(codes)[:, None]
        for values in (logged, logged.power(2), logged.sign())
    )
    second, first = np.sort(mean, axis=0)[-2:]
    lead = (mean - np.where(mean == first, second, first)) / np.sqrt(
        square - mean**2 + VARIANCE_FLOOR
    )
    records = [
        (name, expression.genes[gene], other, mean[at, gene], share[at, gene])
        for name, own in zip(names, lead, strict=True)
        for gene in np.argsort(-own, kind="stable")[:GENES_PER_TYPE]
        for at, other in enumerate(names)
        if own[gene] > 0
    ]
    return pd.DataFrame(records, columns=["marker_of", "gene", "cell_type", "mean", "share"])


def composition(batches: np.ndarray, types: np.ndarray) -> pd.DataFrame:
    cells = pd.DataFrame({"batch": batches, "cell_type": types})
    table = cells.value_counts().rename("cells").sort_index().reset_index()
    return table.assign(share=table["cells"] / table.groupby("batch")["cells"].transform("sum"))
