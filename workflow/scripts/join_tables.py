"""Stack tables of the same columns."""

from typing import TYPE_CHECKING

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    write_tsv(joined(snakemake.input), snakemake.output[0])
