"""Summarise the mapped queries."""

import pandas as pd

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.queries import summarise

with job(snakemake):
    files = snakemake.input
    rows = [
        summarise(path, column, files.cells, snakemake.params.labels)
        for path, column in zip(files.queries, snakemake.params.columns, strict=True)
    ]
    write_tsv(pd.DataFrame(rows), snakemake.output[0])
