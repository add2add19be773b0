"""Draw a figure from one table."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sida.pipeline.job import job
from sida.pipeline.tables import read_table
from sida.report.figures import style

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    draw = resolve_name(snakemake.params.function)
    style.save(draw(read_table(snakemake.input[0])), snakemake.output)
