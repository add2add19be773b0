"""Fit one method on each holdout of one kind."""

from sida.benchmark.fit import fit
from sida.benchmark.holdouts import holdouts
from sida.core.fit import Run
from sida.methods import catalogue
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.versions import versions

with job(snakemake):
    files, plan, method = snakemake.input, snakemake.params.plan, snakemake.wildcards.method
    cells = store.load_cells(files.cells, files.reductions, snakemake.params.rows)
    aligned = store.load_embedding(files.aligned) if files.aligned else None
    run = Run(threads=snakemake.threads, device=plan["device"])
    results = (
        fit(method, holdout, run, plan["settings"], plan["step"], aligned)
        for holdout in holdouts(cells, seed=int(snakemake.wildcards.seed), **plan["holdouts"])
    )
    used = versions(catalogue.registry()[method].needs.get("r_package"))
    store.save_results(snakemake.output[0], results, plan["reference"], used)
