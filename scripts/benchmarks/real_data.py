"""The real collections that the measuring scripts read, and how they print."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import Cells, Expression
from sida.core.findings import Findings
from sida.harmonise.collection import Sources, load_collection
from sida.labels.table import read_label_table

SHEETS = Path(__file__).parents[2] / "config" / "collections"
COLLECTIONS = ["pbmc", "species", "marrow"]
SEEDS = range(3)


def load(data: Path, name: str, column: str = "cell_type") -> Cells:
    """DATA/<name>, with its files in alphabetical order, which fixes the cells that are drawn."""
    labels = data / name / "labels.tsv"
    adata, _ = load_collection(
        Sources(SHEETS / f"{name}_subset" / "samples.tsv", labels, data, data)
    )
    adata = adata[np.argsort(adata.obs["dataset"].to_numpy(dtype=str), kind="stable")].copy()
    batches, types = (adata.obs[key].to_numpy(dtype=str) for key in ("batch", column))
    expression = Expression(adata.X, adata.var_names.to_numpy(dtype=str), batches)
    return Cells(expression, types, read_label_table(labels, Findings()).parents)


def show(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


def show_means(title: str, table: pd.DataFrame) -> None:
    """`table` has a row for each collection, seed and run."""
    by_seed = table.groupby(["run", "seed"], sort=False).mean().groupby("run", sort=False)
    each = table.groupby(["collection", "run"], sort=False).mean()
    show(f"{title}: mean over seeds", each.to_dict("index"))
    show("mean over collections", by_seed.mean().to_dict("index"))
    show("its standard deviation over seeds", by_seed.std().to_dict("index"))
