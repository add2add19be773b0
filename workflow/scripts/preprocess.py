"""Reduce a collection once, for all methods."""

from typing import TYPE_CHECKING

from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    store.save_reductions(snakemake.output[0], store.load_cells(snakemake.input.cells).expression)
