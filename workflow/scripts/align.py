"""Embed a split's training and test cells together, without labels."""

from typing import TYPE_CHECKING

from sida.classification.align import align
from sida.classification.splits import load_split
from sida.core.fit import Run
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    run, split = Run(0, snakemake.threads, params.device), load_split(snakemake.input.split)
    embedding = align(snakemake.wildcards.method, cells, split, run, params.settings)
    store.save_arrays(snakemake.output[0], {"embedding": embedding})
