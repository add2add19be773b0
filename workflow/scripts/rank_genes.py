"""Rank a classifier's genes for each type."""

from typing import TYPE_CHECKING

from sida.classification.key_genes import rank_genes
from sida.core.fit import Run
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    run = Run(0, snakemake.threads, params.device)
    write_tsv(
        rank_genes(snakemake.wildcards.classifier, cells, run, params.settings), snakemake.output[0]
    )
