"""Train one classifier on one split, several times, and label the test cells."""

from typing import TYPE_CHECKING

from sida.classification.outcome import save_outcomes
from sida.classification.runner import classify
from sida.classification.splits import load_split
from sida.core.fit import Run
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    name, split = snakemake.wildcards.classifier, load_split(snakemake.input.split)
    aligned = store.load_embedding(snakemake.input.aligned) if snakemake.input.aligned else None
    runs = (Run(seed, snakemake.threads, params.device) for seed in range(params.repeats))
    repeats = [classify(name, cells, split, run, params.settings, aligned) for run in runs]
    save_outcomes(repeats, snakemake.output[0])
