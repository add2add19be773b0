"""Label each left-out batch by back-projection and scanpy's ingest."""

from typing import TYPE_CHECKING

from sida.io.tables import write_tsv
from sida.mapping import leave_one_out, scores
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    if snakemake.input.folds:
        atlas = leave_one_out.back_projected(store.load_arrays(snakemake.input.folds))
    else:
        atlas = leave_one_out.single_batch
    predictions = leave_one_out.predict(
        cells,
        atlas,
        queries=params.queries,
        targets=params.targets,
        centring=params.centring,
        seed=params.seed,
    )
    table = scores.score(cells, predictions)
    write_tsv(tagged(table, method=snakemake.wildcards.method), snakemake.output[0])
