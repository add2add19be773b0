"""Publish the reference that was fitted on all cells, with their UMAP."""

from sida.model.reference import Reference
from sida.pipeline import store
from sida.pipeline.job import job

with job(snakemake):
    files = snakemake.input
    (reference,) = map(Reference.load, store.saved_references(files.fit))
    embedding, umap = store.load_embedding(files.fit), store.load_embedding(files.umap)
    labels = store.load_obs(files.cells)["cell_type"].to_numpy(dtype=str)
    reference.with_umap(embedding, umap, labels, snakemake.params.seed).save(snakemake.output[0])
