"""Put the data sets' own object, every embedding and every layout in one file."""

from sida.pipeline import atlas
from sida.pipeline.job import job

with job(snakemake):
    files = snakemake.input
    embeddings = dict(zip(snakemake.params.methods, files.embeddings, strict=True))
    atlas.assemble(files.own, embeddings, files.layouts, snakemake.output[0])
