"""Tabulate what each label was taken for, and the cells whose label is doubted."""

from sida.io.tables import write_tsv
from sida.pipeline import atlas, store
from sida.pipeline.job import job
from sida.report.figures import label_types, style

with job(snakemake):
    obs = store.load_obs(snakemake.input.cells)
    write_tsv(atlas.doubted_labels(obs, snakemake.input.embedding), snakemake.output.doubted)
    table = store.stacked([snakemake.input.embedding], "label_types")
    write_tsv(table, snakemake.output.types)
    style.save(label_types.draw(table), snakemake.output.figure)
