"""Draw a query on the reference's UMAP."""

from typing import TYPE_CHECKING

import anndata as ad

from sida.figures import queries, style
from sida.study import store
from sida.study.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    query = ad.read_h5ad(snakemake.input.query, backed="r")
    figure = queries.on_reference(
        snakemake.wildcards.query,
        store.load_embedding(snakemake.input.umap),
        query.obsm["X_umap"],
        query.obs,
        style.palette(store.load_obs(snakemake.input.cells)["cell_type"]),
    )
    style.save(figure, snakemake.output)
