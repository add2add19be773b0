"""Put the cells, every embedding and every layout in one file."""

from sida.io.h5ad import write_h5ad
from sida.pipeline import atlas
from sida.pipeline.job import job

with job(snakemake):
    embeddings = dict(zip(snakemake.params.methods, snakemake.input.embeddings, strict=True))
    write_h5ad(
        atlas.assemble(snakemake.input.cells, embeddings, snakemake.input.layouts),
        snakemake.output[0],
    )
