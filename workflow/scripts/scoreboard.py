"""Score one method and seed on what it was not told."""

from sida.benchmark import metrics
from sida.benchmark.holdouts import SPOILED
from sida.benchmark.scoreboard import Scoreboard
from sida.core.fit import Result
from sida.methods import catalogue
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

with job(snakemake):
    files, method, seed = snakemake.input, snakemake.wildcards.method, int(snakemake.wildcards.seed)
    cells = store.load_cells(files.cells, files.reductions)
    board = Scoreboard(cells, seed, snakemake.params.max_cells)
    runs = {method: dict.fromkeys(board.holdouts, store.load_embedding(files.given))}
    if files.spoiled:
        fitted = [result.embedding for result in store.load_results(files.spoiled)]
        runs[method].update(zip(SPOILED, fitted, strict=False))
        if (entry := catalogue.method(method)).runs_unlabelled:
            runs[entry.without_labels] = dict.fromkeys(board.holdouts, fitted[-1])
    results = []
    for name, embeddings in runs.items():
        by_type = metrics.by_type(board, embeddings)
        totals, merged = metrics.totals(board, by_type), board.overcorrection(embeddings)
        tables = {"by_type": by_type, "totals": totals, "merged": merged}
        results.append(
            Result(tables={k: tagged(t, method=name, seed=seed) for k, t in tables.items()})
        )
    store.save_results(snakemake.output[0], results)
