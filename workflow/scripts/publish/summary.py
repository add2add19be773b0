"""Stack each kind of table over the collections."""

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import across_collections

with job(snakemake):
    for name, path in snakemake.output.items():
        write_tsv(across_collections(snakemake.input[name]), path)
