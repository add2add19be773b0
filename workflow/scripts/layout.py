"""Lay one embedding out in two dimensions."""

from typing import TYPE_CHECKING

from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures.layout import layout

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    embedding = store.load_embedding(snakemake.input.embedding)
    points = layout(snakemake.wildcards.kind, embedding, snakemake.params.seed, snakemake.threads)
    store.save_arrays(snakemake.output[0], {"embedding": points})
