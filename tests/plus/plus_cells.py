"""One made-up atlas and a query from a batch outside it.

`version1.sida` was built from this atlas by release 0.1.0, and `version1_answers.npz` holds what
that release said of a query. Neither is ever made again.
"""

from pathlib import Path

import numpy as np

from sida.core.fit import Run
from sida.methods.runner import run_method
from synthetic import as_anndata, make_cells

VERSION_1 = Path(__file__).with_name("version1.sida")
NOVEL = "type4"


def atlas_and_query():
    """The query has one type more than the atlas."""
    cells = make_cells(sizes=(150, 150, 150, 200), types=5, genes=200, batch_effect=0.3)
    asked = cells.expression.batches == "b3"
    atlas = cells.subset(np.flatnonzero(~asked & (cells.labels != NOVEL)))
    atlas.expression.gene_ids = np.array([f"ENSG{number:011}" for number in range(200)])
    return atlas, as_anndata(cells.subset(np.flatnonzero(asked)))


def build(atlas, **settings):
    """With a UMAP on which type n lies at (10 n, 0)."""
    umap = np.random.default_rng(0).normal(0, 0.1, (len(atlas), 2))
    umap[:, 0] += 10 * atlas.label_codes
    result = run_method("sida_plus", atlas, Run(), settings)
    return result.reference.with_umap(result.embedding, umap, atlas.labels), result
