"""Score every classifier on every split."""

import pandas as pd

from sida.benchmark.classification import tables
from sida.benchmark.holdouts import split
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import classifiers, style

with job(snakemake):
    cells, out = store.load_cells(snakemake.input.cells), snakemake.output
    files, parts = iter(snakemake.input.fits), []
    for options in snakemake.params.splits:
        results = {name: store.load_results(next(files)) for name in snakemake.params.classifiers}
        parts.append(tables(cells, split(cells, **options), results))
    scores, by_type = (pd.concat(part) for part in zip(*parts, strict=True))
    write_tsv(scores, out.scores)
    write_tsv(by_type, out.by_type)
    style.save(classifiers.scores(scores), out.scores_figure)
    style.save(classifiers.by_type(by_type), out.by_type_figure)
