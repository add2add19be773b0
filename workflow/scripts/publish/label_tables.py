"""Tabulate the tree of types, what each label was taken for, and the cells that fit neither."""

from sida.io.tables import write_tsv
from sida.pipeline import atlas, store
from sida.pipeline.job import job

with job(snakemake):
    obs = store.load_obs(snakemake.input.cells)
    write_tsv(atlas.doubted_labels(obs, snakemake.input.embedding), snakemake.output.doubted)
    (result,) = store.load_results(snakemake.input.embedding, "embedding")
    for name in ("label_types", "tree", "related_types", "populations"):
        write_tsv(result.tables[name], snakemake.output[name])
