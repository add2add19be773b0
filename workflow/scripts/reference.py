"""Save the sida_plus model of all cells, with their UMAP."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.methods.runner import run_method
from sida.model.reference import Reference
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    cells = store.load_cells(snakemake.input.cells, snakemake.input.reductions)
    run = Run(snakemake.params.seed, snakemake.threads)
    result = run_method("sida_plus", cells, run, snakemake.params.settings)
    umap = store.load_embedding(snakemake.input.umap)
    Reference.build(cells, result, run, umap).save(snakemake.output[0])
