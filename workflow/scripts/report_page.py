"""Write the self-contained report."""

from typing import TYPE_CHECKING

from sida.files import write_text
from sida.report.page import render
from sida.study import store
from sida.study.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    page = render(
        snakemake.wildcards.collection,
        obs=store.load_obs(snakemake.input.cells),
        tables=snakemake.input.tables,
        figures=snakemake.input.figures,
        check=snakemake.input.check,
        provenance=snakemake.input.provenance,
        texts=snakemake.params.texts,
    )
    write_text(snakemake.output[0], page)
