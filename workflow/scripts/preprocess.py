"""Reduce a collection once, for all methods."""

from sida.pipeline import store
from sida.pipeline.job import job

with job(snakemake):
    store.save_reductions(snakemake.output[0], store.load_cells(snakemake.input.cells).expression)
