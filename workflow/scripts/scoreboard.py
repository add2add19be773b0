"""Score one method and seed on what it was not told."""

from typing import TYPE_CHECKING

from sida.evaluation.scoreboard import TESTS, Scoreboard
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    method, seed = snakemake.wildcards.method, int(snakemake.wildcards.seed)
    cells = store.load_cells(snakemake.input.cells, snakemake.input.reductions)
    board = Scoreboard(cells, seed, snakemake.params.max_cells)
    embeddings = {test: store.load_embedding(snakemake.input[test]) for test in TESTS}
    by_type = board.by_type(embeddings)
    tables = {
        "by_type": by_type,
        "totals": board.totals(by_type),
        "merged": board.overcorrection(embeddings),
    }
    for name, table in tables.items():
        write_tsv(tagged(table, method=method, seed=seed), snakemake.output[name])
