"""Join the scoreboard over methods and seeds."""

from typing import TYPE_CHECKING

from sida.evaluation import summary
from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    totals, by_type = joined(snakemake.input.totals), joined(snakemake.input.by_type)
    write_tsv(totals, snakemake.output.by_seed)
    write_tsv(summary.over_seeds(totals, ["method", "metric"]), snakemake.output.scoreboard)
    write_tsv(
        summary.over_seeds(by_type, ["method", "metric", "cell_type"]), snakemake.output.by_type
    )
    write_tsv(
        summary.overcorrection_table(joined(snakemake.input.merged), totals),
        snakemake.output.overcorrection,
    )
