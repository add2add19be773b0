"""Draw what each classifier learned from the most confounded training set."""

import numpy as np

from sida.benchmark.holdouts import split
from sida.core.sampling import stratified_sample
from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import classifiers, style
from sida.report.figures.layout import layout

with job(snakemake):
    holdout = split(store.load_cells(snakemake.input.cells), **snakemake.params.split)
    obs = store.load_obs(snakemake.input.cells)
    drawn = obs.iloc[np.r_[holdout.train, np.flatnonzero(holdout.scored)]]
    rows = stratified_sample(drawn["label"].to_numpy(dtype=str), classifiers.MOST_CELLS)
    layouts = {
        (name, kind): layout(kind, store.load_embedding(path)[rows], 0, snakemake.threads)
        for name, path in zip(snakemake.params.classifiers, snakemake.input.fits, strict=True)
        for kind in ("pca", "tsne")
    }
    held_out = ", ".join(map(style.short, obs["batch"][holdout.scored].unique()[:4]))
    heading = f"Trained at {holdout.facts['reached']:.2f} bits, with {held_out} held out"
    for output, column, every in (
        ("by_type", "label", "cell_type"),
        ("by_batch", "batch", "batch"),
    ):
        names = drawn[column].to_numpy(dtype=str)[rows]
        figure = classifiers.representations(layouts, names, style.palette(obs[every]), heading)
        style.save(figure, snakemake.output[output])
