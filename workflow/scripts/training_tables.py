"""Tabulate each method's cost and loss curves."""

from typing import TYPE_CHECKING

from sida.io.tables import write_tsv
from sida.pipeline import atlas
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    files = dict(zip(snakemake.params.methods, snakemake.input.first, strict=True))
    write_tsv(atlas.runtimes(files), snakemake.output.runtime)
    write_tsv(atlas.loss_curves(files), snakemake.output.training)
