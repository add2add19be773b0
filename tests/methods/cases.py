"""Made-up cells that are hard in a chosen way, and two measures of an embedding of them."""

import numpy as np
from scipy import sparse

from sida.core.cells import Cells, Expression
from sida.core.neighbours import nearest, nearest_others


def blocks_of_cells(sizes, type_effect=0.8, batch_effect=0.5, block_effect=0.0, genes=100, seed=0):
    """`sizes[batch][type]` cells. No shift of a whole batch removes a `block_effect`."""
    rng, sizes = np.random.default_rng(seed), np.array(sizes)
    batch, kind = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), sizes.shape[1])
    log_rate = (
        rng.normal(0.5, 0.5, genes)
        + rng.normal(0, type_effect, (sizes.shape[1], genes))[kind]
        + rng.normal(0, batch_effect, (sizes.shape[0], genes))[batch]
        + rng.normal(0, block_effect, (*sizes.shape, genes))[batch, kind]
    )
    counts = sparse.csr_matrix(rng.poisson(np.exp(log_rate)).astype(np.float32))
    expression = Expression(counts, np.arange(genes).astype(str), batch.astype(str))
    return Cells(expression, kind.astype(str))


def mixing(embedding, cells):
    """The share of neighbours that are of the cell's type and from another batch."""
    around, batches = nearest_others(embedding, 10)[1], cells.expression.batches
    same_type = cells.labels[around] == cells.labels[:, None]
    return (same_type & (batches[around] != batches[:, None])).mean()


def transfer(embedding, cells):
    """For each batch, the share of its cells whose nearest cell elsewhere is of their type."""
    shares = []
    for name in cells.expression.batch_names:
        own = cells.expression.batches == name
        closest = nearest(embedding[~own], embedding[own], 1)[1].ravel()
        shares.append((cells.labels[~own][closest] == cells.labels[own]).mean())
    return np.array(shares)
