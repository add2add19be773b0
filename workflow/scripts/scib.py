"""Take scib-metrics' scores of each method on the scoreboard."""

from sida.benchmark.scib import scib_scores
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job

with job(snakemake):
    results = [result for path in snakemake.input for result in store.load_results(path)]
    write_tsv(scib_scores(results), snakemake.output[0])
