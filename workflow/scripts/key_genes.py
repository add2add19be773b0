"""Keep the leading genes of each ranking."""

from typing import TYPE_CHECKING

from sida.classification.key_genes import top_genes
from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.tables import joined

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    write_tsv(top_genes(joined(snakemake.input)), snakemake.output[0])
