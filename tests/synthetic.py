"""Made-up cells with known types and batch effects."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.cells import Cells, Expression


def make_cells(sizes=(90, 70, 60), types=3, genes=120, batch_effect=0.6, seed=0):
    """Poisson counts around one profile per type, times one factor per batch and gene.

    Batches and types are interleaved, so a method that reorders cells is caught.
    """
    rng = np.random.default_rng(seed)
    batch = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    kind = rng.permutation(np.arange(len(batch)) % types)
    log_rate = (
        rng.normal(0.5, 0.5, genes)
        + rng.normal(0, 0.8, (types, genes))[kind]
        + rng.normal(0, batch_effect, (len(sizes), genes))[batch]
    )
    expression = Expression(
        sparse.csr_matrix(rng.poisson(np.exp(log_rate)).astype(np.float32)),
        np.array([f"G{number}" for number in range(genes)]),
        np.array([f"b{number}" for number in batch]),
    )
    return Cells(expression, np.array([f"type{number}" for number in kind]))


def as_anndata(cells):
    expression = cells.expression
    obs = pd.DataFrame(
        {"batch": expression.batches, "cell_type": cells.labels},
        index=[f"cell{number}" for number in range(len(cells))],
    )
    return ad.AnnData(expression.values.copy(), obs, pd.DataFrame(index=expression.genes))
