"""The genes behind each call of a classifier."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sida.classification import catalogue
from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Run
from sida.labels.hierarchy import collapse

TOP = 100


def rank_genes(
    name: str, cells: Cells, run: Run, settings: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Every gene of a model trained on all labelled cells, ranked for each type by |score|.

    The whole ranking is the background of an enrichment test; `top_genes` cuts it down.
    """
    entry = catalogue.classifier(name)
    if not entry.key_genes:
        able = ", ".join(key for key, each in catalogue.classifiers().items() if each.key_genes)
        raise InputError(f"{name} gives no key genes. Choose from: {able}.")
    cells = cells.with_labels(collapse(cells.labels, cells.parents))
    if len(cells.types) < 2:
        raise InputError("Key genes need two cell types or more. Check the label column.")
    configured = entry.configured(settings or {})
    labelled = cells.subset(np.flatnonzero(cells.label_codes >= 0))
    module = importlib.import_module(entry.module)
    with threadpool_limits(run.threads):
        columns, scores = module.gene_scores(labelled, run, **configured)
    order = np.argsort(-np.abs(scores), axis=1, kind="stable")
    return pd.DataFrame(
        {
            "method": name,
            "cell_type": np.repeat(labelled.types, len(columns)),
            "rank": np.tile(np.arange(1, len(columns) + 1), len(scores)),
            "gene": cells.expression.genes[columns][order].ravel(),
            "score": np.take_along_axis(scores, order, axis=1).ravel(),
        }
    )


def top_genes(ranking: pd.DataFrame, top: int = TOP) -> pd.DataFrame:
    return ranking[ranking["rank"] <= top].reset_index(drop=True)
