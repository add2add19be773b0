"""Draw a query on the reference's UMAP."""

from typing import TYPE_CHECKING

from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import queries, style

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    figure = queries.on_reference(
        snakemake.wildcards.query,
        store.load_embedding(snakemake.input.umap),
        store.load_element(snakemake.input.query, "obsm/X_umap"),
        store.load_obs(snakemake.input.query),
        style.palette(store.load_obs(snakemake.input.cells)["cell_type"]),
    )
    style.save(figure, snakemake.output)
