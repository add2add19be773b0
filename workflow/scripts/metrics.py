"""Score one embedding on the paper's metrics."""

from sida.benchmark.metrics import on_training_labels
from sida.benchmark.truth import Truth
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

with job(snakemake):
    cells = store.load_cells(snakemake.input.cells)
    labels, batches = Truth(cells).labels, cells.expression.batches
    embedding = store.load_embedding(snakemake.input.embedding)
    table = on_training_labels(embedding, labels, batches, snakemake.params.max_cells)
    wildcards = snakemake.wildcards
    write_tsv(tagged(table, method=wildcards.method, seed=wildcards.seed), snakemake.output[0])
