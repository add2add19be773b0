"""List the cells whose label sida_plus doubts."""

from sida.io.tables import write_tsv
from sida.pipeline import atlas, store
from sida.pipeline.job import job

with job(snakemake):
    obs = store.load_obs(snakemake.input.cells)
    write_tsv(atlas.doubted_labels(obs, snakemake.input.embedding), snakemake.output[0])
