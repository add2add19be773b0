"""Label each left-out batch from a reference of the others."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.io.tables import write_tsv
from sida.mapping import scores
from sida.mapping.direct import FoldModels
from sida.mapping.folds import folds
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    models = FoldModels(
        snakemake.wildcards.method, Run(params.seed, snakemake.threads), params.settings
    )
    predictions = (models.predict(cells, fold) for fold in folds(cells, params.queries))
    write_tsv(tagged(scores.score(cells, predictions), method=models.method), snakemake.output[0])
