"""Embed each fold's reference with one method."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.mapping.folds import folds
from sida.methods.runner import run_method
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params = snakemake.params
    run = Run(params.seed, snakemake.threads, params.device)
    embeddings = {
        fold.key: run_method(
            snakemake.wildcards.method, fold.reference, run, params.settings
        ).embedding
        for fold in folds(store.load_cells(snakemake.input.cells), params.queries)
    }
    store.save_arrays(snakemake.output[0], embeddings)
