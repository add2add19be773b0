"""The README's table, from the collections of `sida fetch`.

`labels`: the names put right and wrong in drawn studies, beside Harmony with a label table.
`embedding`: the scores of scib-metrics and scGraph, on cells whose labels no method was given.
"""

import argparse
import io
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
from calibrate import collection
from random_studies import COVERAGES, drawn, labelled, show

from sida.benchmark.scib import hidden_cells, scib_scores
from sida.benchmark.scoreboard import FEWEST_TO_SCORE, Scoreboard
from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.fit import Result, Run
from sida.core.neighbours import nearest
from sida.labels.hierarchy import lineage, relabel
from sida.labels.tree import tree_of
from sida.methods import catalogue
from sida.methods.runner import run_method
from sida.model.fit import Fit

SHEETS = Path(__file__).parents[2] / "config" / "collections"
TABLES = {"baron": SHEETS / "demo" / "labels.tsv", "kang": SHEETS / "kang" / "labels.tsv"}
METHODS = ("sida_plus", "harmony", "scvi", "scanvi", "unintegrated")
VOTERS, CAUTIOUS, EMBEDDED_CELLS = 15, 0.8, 5_000


def voted(
    points: np.ndarray, meant: np.ndarray, parents: dict[str, str], least: float
) -> np.ndarray:
    """Labels stay as given. A cell with a parent's or none gets its neighbours' vote, if the
    winner has the `least` share of it."""
    called = meant.astype(object)
    finest = (meant != UNLABELLED) & ~np.isin(meant, list(parents.values()))
    if finest.any() and not finest.all():
        names, codes = np.unique(meant[finest], return_inverse=True)
        near = nearest(points[finest], points[~finest], min(VOTERS, finest.sum()))[1]
        given = meant[~finest, None]
        votes = np.eye(len(names))[codes[near]].sum(axis=1)
        votes *= (given == UNLABELLED) | (given == relabel(names, parents))
        decided = votes.any(axis=1) & (votes.max(axis=1) >= least * votes.sum(axis=1))
        called[~finest] = np.where(decided, names[votes.argmax(axis=1)], given[:, 0])
    return called


def judged(truth: np.ndarray, called: np.ndarray, trees: list[dict[str, str]]) -> pd.DataFrame:
    """A name that is neither right nor wrong is an ancestor, a cluster number or `unknown`."""
    above = {name: {up for tree in trees for up in lineage(name, tree)} for name in set(truth)}
    nameless = pd.Series(called, dtype=str).str.fullmatch(r"unknown|cluster \d+.*|")
    wrong = [call not in above[name] for name, call in zip(truth, called, strict=True)]
    return pd.DataFrame({"right": truth == called, "wrong": ~nameless & np.array(wrong)})


def labels(adata: ad.AnnData, parents: dict[str, str], name: str, studies: int) -> pd.DataFrame:
    rows = []
    for number in range(studies):
        rng, run = np.random.default_rng([number, *name.encode()]), Run(number)
        truth, coverage = drawn(adata, rng), COVERAGES[number % (len(COVERAGES) - 1)]
        cells, meant, faults = labelled(truth, parents, coverage, rng)
        names = "a batch of cluster numbers" if "numbered" in faults else "names throughout"
        fit = run_method("sida_plus", cells, run)
        assert isinstance(fit, Fit)
        trees = [parents, dict(tree_of(truth).parents), dict(fit.tree.parents)]
        calls = {"sida_plus": np.asarray(fit.annotations["inferred_label"], dtype=object)}
        points = run_method("harmony", cells, run).embedding
        calls["harmony"] = voted(points, meant, parents, 0)
        calls["harmony, cautious"] = voted(points, meant, parents, CAUTIOUS)
        for method, called in calls.items():
            each, row = judged(truth.labels, called, trees), {"method": method}
            sound = cells.labels == truth.labels
            for kind, some in {"all": sound | True, "spoiled": ~sound, "sound": sound}.items():
                types = each[some].groupby(truth.labels[some])
                row |= dict(
                    types.mean()[types.size() >= FEWEST_TO_SCORE].mean().add_prefix(f"{kind} ")
                )
            rows.append(row | {"collection": name, "coverage": coverage, "names": names})
    return pd.DataFrame(rows).drop(columns="sound right")


def embedding(adata: ad.AnnData, parents: dict[str, str]) -> pd.DataFrame:
    from scgraph import scGraph

    from sida.methods.networks import scvi

    own, run = adata[np.random.default_rng(0).permutation(len(adata))[:EMBEDDED_CELLS]], Run(0)
    batches, types = (own.obs[key].to_numpy(dtype=str) for key in ("batch", "cell_type"))
    expression = Expression(own.X.tocsr(), own.var_names.to_numpy(dtype=str), batches)
    board = Scoreboard(Cells(expression, types, parents))
    given, rows = (holdout := board.holdouts["hidden"]).given, np.flatnonzero(holdout.scored)
    with scvi.trainer_options(run) as options:  # once, for scVI and as the start of scANVI
        model = scvi.fit(given.without_labels(), options, **catalogue.method("scvi").settings)
    with patch.object(scvi, "fit", return_value=model):
        points = {method: run_method(method, given, run).embedding for method in METHODS}
    scores = scib_scores(
        Result(
            **hidden_cells(board, {"hidden": z}), tables={"totals": pd.DataFrame({"method": [m]})}
        )
        for m, z in points.items()
    ).pivot(index="method", columns="metric", values="value")
    obs = pd.DataFrame({"batch": batches, "label": types}).rename(index=str)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        ad.AnnData(expression.logged, obs, obsm=points)[rows].write_h5ad(path := f"{folder}/a.h5ad")
        graph = scGraph(path, "batch", "label", only_umap=False).main(list(METHODS))
    kept = scores[["Bio conservation", "Batch correction", "Total"]]
    return kept.assign(scGraph=graph["Corr-Weighted"].astype(float)).loc[list(METHODS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=["labels", "embedding"])
    parser.add_argument("--studies", type=int, default=60, help="of each collection")
    arguments, named, embedded = parser.parse_args(), [], {}
    warnings.simplefilter("ignore")
    for name, table in TABLES.items():
        adata = collection(arguments.data / name, table)
        parents = pd.read_csv(table, sep="\t", index_col="cell_type")["parent"].dropna().to_dict()
        if arguments.only != "embedding":
            named.append(labels(adata, parents, name, arguments.studies))
        if arguments.only != "labels":
            embedded[name] = embedding(adata, parents)
    for by in ([], ["collection"], ["coverage"], ["names"]) if named else ():
        groups = pd.concat(named).groupby([*by, "method"], sort=False)
        show("Labels", {" ".join(key): own.select_dtypes("number") for key, own in groups})
    if embedded:
        embedded["mean"] = sum(embedded.values()) / len(embedded)
        print(f"\nEmbedding\n{pd.concat(embedded).round(3).to_string()}")


if __name__ == "__main__":
    main()
