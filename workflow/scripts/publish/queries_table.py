"""Summarise the mapped queries."""

import pandas as pd

from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.queries import summarise

with job(snakemake):
    files = snakemake.input
    summaries = [
        summarise(path, column, files.cells, snakemake.params.labels)
        for path, column in zip(files.queries, snakemake.params.columns, strict=True)
    ]
    for name, path in snakemake.output.items():
        write_tsv(pd.concat(tables[name] for tables in summaries), path)
