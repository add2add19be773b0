"""Join the scoreboard over methods and seeds."""

from sida.benchmark import summary
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import heatmaps, scores, style
from sida.report.verdict import verdict

with job(snakemake):
    out = snakemake.output
    totals, by_type, merged = (
        store.stacked(snakemake.input, name) for name in ("totals", "by_type", "merged")
    )
    by_type = summary.over_seeds(by_type, ["method", "metric", "cell_type"])
    write_tsv(totals, out.by_seed)
    write_tsv(summary.over_seeds(totals, ["method", "metric"]), out.scoreboard)
    write_tsv(by_type, out.by_type)
    write_tsv(merged := summary.overcorrection_table(merged, totals), out.overcorrection)
    write_tsv(verdict(totals, merged).table(), out.verdict)
    style.save(scores.scoreboard(totals), out.figure)
    style.save(heatmaps.scoreboard_types(by_type), out.by_type_figure)
