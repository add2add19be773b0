"""Test the key genes for over-represented gene sets."""

from typing import TYPE_CHECKING

from sida.classification.enrichment import enrich, read_gmt
from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    table = enrich(joined(snakemake.input.rankings), read_gmt(snakemake.params.file))
    write_tsv(table, snakemake.output[0])
