"""Stack each kind of table over the collections."""

from typing import TYPE_CHECKING

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import across_collections

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    for name, path in snakemake.output.items():
        write_tsv(across_collections(snakemake.input[name]), path)
