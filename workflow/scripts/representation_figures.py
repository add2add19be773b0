"""Draw what each classifier learned from the most confounded training set."""

from typing import TYPE_CHECKING

import numpy as np

from sida.classification.splits import load_split
from sida.core.sampling import stratified_sample
from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import classifiers, style
from sida.report.figures.layout import layout

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    split, obs = load_split(snakemake.input.split), store.load_obs(snakemake.input.cells)
    drawn = obs.iloc[np.concatenate([split.train, split.test])]
    rows = stratified_sample(drawn["label"].to_numpy(dtype=str), classifiers.MOST_CELLS)
    layouts = {
        (name, kind): layout(kind, store.load_embedding(path)[rows], 0, snakemake.threads)
        for name, path in zip(snakemake.params.classifiers, snakemake.input.outcomes, strict=True)
        for kind in ("pca", "tsne")
    }
    held_out = ", ".join(map(style.short, obs["batch"].iloc[split.test].unique()[:4]))
    heading = f"Trained at {split.reached:.2f} bits, with {held_out} held out"
    for output, column, every in (
        ("by_type", "label", "cell_type"),
        ("by_batch", "batch", "batch"),
    ):
        names = drawn[column].to_numpy(dtype=str)[rows]
        figure = classifiers.representations(layouts, names, style.palette(obs[every]), heading)
        style.save(figure, snakemake.output[output])
