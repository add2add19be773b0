"""Join the leave-one-out mapping over methods."""

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined
from sida.report.figures import heatmaps, scores, style

with job(snakemake):
    table, out = joined(snakemake.input), snakemake.output
    write_tsv(table, out.table)
    style.save(heatmaps.mapping(table), out.pairs_figure)
    style.save(scores.mapping_means(table), out.means_figure)
