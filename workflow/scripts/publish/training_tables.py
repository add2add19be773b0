"""Tabulate each method's cost, loss curves and warnings."""

from sida.io.tables import write_tsv
from sida.pipeline import atlas, store
from sida.pipeline.job import job
from sida.report.figures import curves, scores, style

with job(snakemake):
    methods, out = snakemake.params.methods, snakemake.output
    runtime = store.stacked(snakemake.input.first, "cost", methods)
    losses = atlas.loss_curves(dict(zip(methods, snakemake.input.first, strict=True)))
    write_tsv(atlas.fit_warnings(snakemake.input.every), out.warnings)
    write_tsv(runtime, out.runtime)
    write_tsv(losses, out.training)
    style.save(scores.runtime(runtime), out.runtime_figure)
    style.save(curves.training(losses), out.training_figure)
