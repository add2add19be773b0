"""Run one method under one label regime."""

from typing import TYPE_CHECKING

from sida.core.fit import Run
from sida.evaluation.regimes import regime
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.timing import timed_run

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    wildcards, params = snakemake.wildcards, snakemake.params
    run = Run(int(wildcards.seed), snakemake.threads, params.device)
    cells = store.load_cells(snakemake.input.cells, snakemake.input.reductions)
    given = regime(cells, wildcards.regime, run.seed).given
    arrays = timed_run(wildcards.method, given, run, params.settings)
    ids = store.load_obs(snakemake.input.cells).index.to_numpy(dtype=str)
    store.save_arrays(snakemake.output[0], {"cell_ids": ids, **arrays})
