"""Label new cells from the saved reference."""

from typing import TYPE_CHECKING

from sida.model.reference import Reference
from sida.model.reference.query import map_file
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    map_file(Reference.load(snakemake.input.reference), snakemake.params.path, snakemake.output[0])
