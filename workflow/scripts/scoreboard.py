"""Score one method on what it was not told, for each seed."""

from sida.benchmark import metrics, scib
from sida.benchmark.holdouts import SPOILED, sample_rows
from sida.benchmark.scoreboard import Scoreboard
from sida.core.fit import Result
from sida.methods import catalogue
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

with job(snakemake):
    files, params, method = snakemake.input, snakemake.params, snakemake.wildcards.method
    cells = store.load_cells(files.cells, files.reductions, params.rows)
    rows = sample_rows(cells, params.sample)
    board, results = (
        Scoreboard(cells if rows is None else cells.subset(rows), 0, params.max_cells),
        [],
    )
    for at, seed in enumerate(params.seeds):
        board = board.with_seed(seed)
        fitted = (
            [r.embedding for r in store.load_results(files.spoiled[at])] if files.spoiled else []
        )
        if fitted and (rows is not None or not files.given):
            given = fitted.pop()
        else:
            given = store.load_embedding(files.given[at])[slice(None) if rows is None else rows]
        runs = {
            method: dict.fromkeys(board.holdouts, given) | dict(zip(SPOILED, fitted, strict=False))
        }
        if len(fitted) > len(SPOILED):
            runs[catalogue.method(method).without_labels] = dict.fromkeys(
                board.holdouts, fitted[-1]
            )
        for name, embeddings in runs.items():
            tables = {
                "by_type": metrics.by_type(board, embeddings),
                "merged": board.overcorrection(embeddings),
            }
            tables["totals"] = metrics.totals(board, tables["by_type"])
            tables = {key: tagged(table, method=name, seed=seed) for key, table in tables.items()}
            results.append(
                Result(tables=tables, **{} if at else scib.hidden_cells(board, embeddings))
            )
    store.save_results(snakemake.output[0], results)
