"""The scores of scib-metrics (Luecken et al. 2022), on cells whose labels no method was given."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

from sida.benchmark.scoreboard import Scoreboard
from sida.core.errors import InputError
from sida.core.fit import Result

BEFORE = "before"


def hidden_cells(board: Scoreboard, embeddings: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Fields of a `Result`: the cells of the fit with half of the labels whose own was hidden."""
    rows, expression = (
        board.rows[board.holdouts["hidden"].scored[board.rows]],
        board.cells.expression,
    )
    columns = {"batch": expression.batches, "label": board.truth, BEFORE: expression.pcs}
    annotations = {name: values[rows] for name, values in columns.items()}
    return {"embedding": embeddings["hidden"][rows], "annotations": annotations}


def scib_scores(results: Iterable[Result]) -> pd.DataFrame:
    """A row for each result that has `hidden_cells`. Scores are not scaled between methods."""
    if not find_spec("scib_metrics"):
        raise InputError(
            'scib-metrics is not installed here. Use --use-conda, or pip install ".[scib]".'
        )
    from scib_metrics.benchmark import Benchmarker

    runs = {str(r.tables["totals"]["method"][0]): r for r in results if r.annotations}
    columns = dict(next(iter(runs.values())).annotations)
    points = {BEFORE: columns.pop(BEFORE)} | {name: r.embedding for name, r in runs.items()}
    cells = ad.AnnData(points[BEFORE], pd.DataFrame(columns).rename(index=str), obsm=points)
    benchmark = Benchmarker(
        cells,
        "batch",
        "label",
        list(runs),
        pre_integrated_embedding_obsm_key=BEFORE,
        progress_bar=False,
    )
    benchmark.benchmark()
    table = benchmark.get_results(min_max_scale=False).drop(index="Metric Type").astype(float)
    return table.rename_axis("method").reset_index().melt("method", var_name="metric")
