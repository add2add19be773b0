"""Put the cells, every embedding and every layout in one file."""

from typing import TYPE_CHECKING

from sida.io.h5ad import write_h5ad
from sida.pipeline import atlas
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    embeddings = dict(zip(snakemake.params.methods, snakemake.input.embeddings, strict=True))
    write_h5ad(
        atlas.assemble(snakemake.input.cells, embeddings, snakemake.input.layouts),
        snakemake.output[0],
    )
