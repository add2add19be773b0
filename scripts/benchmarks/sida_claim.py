"""Why SIDA's references do not map better: each explanation, tried on its own.

Run it where config/studies/sida_subsets.yaml was run. It takes that run's fits, and one of its rows
lets SIDA see the labels that are scored, as the workflow never does. Anchors at random within a
type are the workflow's own row `label_control`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from sida.benchmark.holdouts import folds
from sida.benchmark.mapping.routes import Fold, mapping_table
from sida.io.tables import read_tsv
from sida.pipeline import store


def explanations(results: Path) -> pd.DataFrame:
    cells, fits = store.load_cells(results / "work/cells.h5ad"), results / "work/fits"
    holdouts = list(folds(cells, 0, "all"))

    def fitted(method: str) -> list[np.ndarray]:
        return [result.embedding for result in store.load_results(fits / method / "folds.0.npz")]

    leaked = store.load_embedding(fits / "sida/given.0.npz")
    trials = {
        "sida, having seen the query's labels": ([leaked[h.train] for h in holdouts], "reference"),
        "sida, the query centred on itself": (fitted("sida"), "query"),
        "harmony, the query centred on itself": (fitted("harmony"), "query"),
    }
    tables = {
        name: mapping_table(cells, "ingest", map(Fold, holdouts, embeddings), centring=centring)
        for name, (embeddings, centring) in trials.items()
    }
    return pd.concat(tables, names=["method"]).reset_index(0)


def summary(results: Path) -> pd.Series:
    """Over queries: the mean ± standard deviation; the lead over SIDA ± its standard error."""
    table = pd.concat(
        [read_tsv(results / "tables/mapping.tsv", ["accuracy"]), explanations(results)]
    )
    by_query = table.pivot_table("accuracy", "method", "query", sort=False)
    lead = by_query - by_query.loc["sida"]
    texts = {
        name: f"{own.mean():.3f} ± {own.std():.3f}; {lead.loc[name].mean():+.3f} ± "
        f"{lead.loc[name].sem():.3f}"
        for name, own in by_query.iterrows()
    }
    return pd.Series(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="such as results/pbmc_subset")
    folders = parser.parse_args().results
    print(pd.DataFrame({folder.name: summary(folder) for folder in folders}).to_string())


if __name__ == "__main__":
    main()
