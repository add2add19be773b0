"""Lay one embedding out in two dimensions."""

from sida.core.fit import Result
from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures.layout import layout

with job(snakemake):
    embedding = store.load_embedding(snakemake.input.embedding)
    points = layout(
        snakemake.wildcards.kind,
        embedding,
        snakemake.params.seed,
        snakemake.threads,
        snakemake.params.max_cells,
    )
    store.save_results(snakemake.output[0], [Result(points)])
