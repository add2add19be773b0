"""Draw a figure from one table."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sida.figures import style
from sida.study.job import job
from sida.study.tables import read_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    draw = resolve_name(snakemake.params.function)
    style.save(draw(read_table(snakemake.input[0])), snakemake.output)
