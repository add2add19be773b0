"""Test the key genes for over-represented gene sets."""

from sida.benchmark.enrichment import enrich, read_gmt
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job

with job(snakemake):
    ranking = store.stacked(snakemake.input.rankings, "ranking", snakemake.params.methods)
    table = enrich(ranking, read_gmt(snakemake.params.file))
    write_tsv(table, snakemake.output[0])
