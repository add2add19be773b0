"""Join the paper's metrics over methods and seeds."""

from sida.benchmark import summary
from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined
from sida.report.figures import scores, style

with job(snakemake):
    by_seed = joined(snakemake.input)
    table = summary.metrics_table(by_seed)
    write_tsv(by_seed.assign(scored_on="training labels"), snakemake.output.by_seed)
    write_tsv(table, snakemake.output.metrics)
    write_tsv(summary.wide_table(table), snakemake.output.wide)
    style.save(scores.metrics(by_seed), snakemake.output.figure)
    style.save(scores.robustness(by_seed), snakemake.output.seeds_figure)
