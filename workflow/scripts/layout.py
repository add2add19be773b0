"""Lay one embedding out in two dimensions."""

from typing import TYPE_CHECKING

from sida.figures.layout import layout
from sida.study import store
from sida.study.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    embedding = store.load_embedding(snakemake.input.embedding)
    points = layout(snakemake.wildcards.kind, embedding, snakemake.params.seed, snakemake.threads)
    store.save_arrays(snakemake.output[0], {"embedding": points})
