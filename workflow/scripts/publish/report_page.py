"""Write the self-contained report."""

from pathlib import Path

from sida.core.files import write_text
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import read_table
from sida.pipeline.types import load_types
from sida.report.page import render

with job(snakemake):
    obs, types = load_types(snakemake.input.cells, snakemake.input.fit)
    page = render(
        snakemake.params.collection,
        obs=obs,
        types=types,
        tables={Path(path).stem: read_table(path) for path in snakemake.input.tables},
        layouts=dict(
            zip(
                snakemake.params.drawn,
                map(store.load_embedding, snakemake.input.layouts),
                strict=True,
            )
        ),
        figures=snakemake.input.figures,
        check=snakemake.input.check,
        provenance=snakemake.input.provenance,
        sheet=snakemake.params.sheet,
        texts=snakemake.params.texts,
        flat=snakemake.params.flat,
    )
    write_text(snakemake.output[0], page)
