"""Average the scoreboard over seeds and collections."""

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import across_collections

with job(snakemake):
    scores = across_collections(snakemake.input)
    table = scores.pivot_table("value", "method", "metric", sort=False)
    write_tsv(
        table.sort_values("mean", ascending=False).round(3).reset_index(), snakemake.output[0]
    )
