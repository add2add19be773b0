"""Summarise the mapped queries."""

from typing import TYPE_CHECKING

import pandas as pd

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.queries import summarise

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    files = snakemake.input
    rows = [
        summarise(path, column, files.cells, snakemake.params.labels)
        for path, column in zip(files.queries, snakemake.params.columns, strict=True)
    ]
    write_tsv(pd.DataFrame(rows), snakemake.output[0])
