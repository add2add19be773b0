"""Keep the leading genes of each ranking."""

from sida.benchmark.enrichment import TOP
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job

with job(snakemake):
    ranking = store.stacked(snakemake.input, "ranking", snakemake.params.methods)
    write_tsv(ranking[ranking["rank"] <= TOP], snakemake.output[0])
