"""Put the cells, every embedding and every layout in one file."""

from typing import TYPE_CHECKING

from sida.data.store import write_h5ad
from sida.study import atlas
from sida.study.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    embeddings = dict(zip(snakemake.params.methods, snakemake.input.embeddings, strict=True))
    write_h5ad(
        atlas.assemble(snakemake.input.cells, embeddings, snakemake.input.layouts),
        snakemake.output[0],
    )
