"""Save the sida_plus model of all cells, with their UMAP."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.methods.runner import fit_reference
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    cells = store.load_cells(snakemake.input.cells, snakemake.input.reductions)
    run = Run(snakemake.params.seed, snakemake.threads)
    result = fit_reference("sida_plus", cells, run, snakemake.params.settings)
    umap = store.load_embedding(snakemake.input.umap)
    reference = result.reference.with_umap(result.embedding, umap, cells.labels, run.seed)
    reference.save(snakemake.output[0])
