"""Label each left-out batch by scanpy's ingest, from a model's corrected expression."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.io.tables import write_tsv
from sida.mapping import leave_one_out, scores
from sida.mapping.direct import FoldModels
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
    predictions = leave_one_out.predict(
        cells,
        leave_one_out.decoded(models.corrected),
        queries=params.queries,
        targets=params.targets,
        centring=params.centring,
        seed=params.seed,
    )
    table = scores.score(cells, predictions)
    write_tsv(tagged(table, method=f"{models.method}_corrected"), snakemake.output[0])
