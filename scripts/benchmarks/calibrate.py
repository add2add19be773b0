"""Fit the logistic models of sida_plus: whether two names are one type, whether a cell's type is
new, and whether its label is right.

Each trial draws a reference and a query from one real collection, and leaves types out of the
reference. Some queries are also made shallow, small, sorted or cut to a panel of genes. For the
names, one batch is compared with some others, at times after both have lost some types. It prints
what the models achieve on each collection when fitted on the others.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sida.core.cells import Cells, Expression
from sida.core.files import write_text
from sida.core.fit import Run
from sida.core.groups import pair_codes
from sida.methods.runner import run_method
from sida.model import matching
from sida.model.atlas import survey
from sida.model.constants import CALIBRATION, Constants
from sida.model.fit import Fit
from sida.model.linalg import first_rows
from sida.model.novelty import TERMS
from sida.model.reference import Reference
from sida.model.reference.mapping import CONFIDENCE_TERMS, Route

NAMES = ["pbmc", "species", "marrow", "pancreas", "kang_conditions", "tabula_muris"]
MOST_CELLS, FEWEST_TAUGHT, COMPARISONS = 4000, 20, 4
LOST = 0.022
"""The share of known cells that may be called unknown."""


def collection(folder: Path, labels: Path | None = None) -> ad.AnnData:
    """A folder's files on the genes that they share, under a label table: by default its own."""
    cells = ad.concat(list(map(ad.read_h5ad, sorted(folder.glob("*.h5ad")))), index_unique=":")
    table = pd.read_csv(labels or folder / "labels.tsv", sep="\t", index_col=0)["cell_type"]
    cells.obs["cell_type"] = cells.obs["cell_type"].astype(str).map(table)
    cells.X = sparse.csr_matrix(cells.X, dtype=np.float32)
    return cells


def queries(
    values: sparse.csr_matrix, types: np.ndarray, reference: Reference, rng: np.random.Generator
) -> Iterator[tuple[str, sparse.csr_matrix, np.ndarray, np.ndarray]]:
    """Each kind of query, with its values, its columns among the genes, and its true types."""
    every = np.arange(values.shape[1])
    yield "whole", values, every, types
    counts = np.exp(rng.uniform(np.log(30), np.log(600)))
    kept = np.minimum(counts / np.asarray(values.sum(axis=1)).ravel(), 1)
    thinned = values.copy()
    thinned.data = rng.poisson(values.data * np.repeat(kept, np.diff(values.indptr))).astype("f4")
    thinned.eliminate_zeros()
    yield "shallow", thinned, every, types
    columns = np.sort(rng.permutation(reference.space.modelled)[: rng.integers(100, 800)])
    yield "panel", values[:, columns], columns, types
    rows = rng.permutation(len(types))[: rng.integers(1, 100)]
    yield "small", values[rows], every, types[rows]
    new = ~np.isin(types, reference.types)
    rows = np.flatnonzero(
        types == rng.choice(types[new] if new.any() and rng.random() < 0.4 else types)
    )
    yield "sorted", values[rows], every, types[rows]


def some_batches(cells: ad.AnnData, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Their rows, with every cell's batch and type."""
    batches, types = (cells.obs[key].to_numpy(dtype=str) for key in ("batch", "cell_type"))
    chosen = rng.permutation(np.unique(batches))[: rng.integers(2, 10)]
    return rng.permutation(np.flatnonzero(np.isin(batches, chosen)))[:MOST_CELLS], batches, types


def name_trial(cells: ad.AnnData, seed: int) -> Iterator[pd.DataFrame]:
    """The paired names of each of a few comparisons. Every third trial is of cut batches."""
    rng, constants = np.random.default_rng(seed), Constants()
    rows, batches, types = some_batches(cells, rng)
    sides = [np.unique(codes, return_inverse=True)[1] for codes in (batches[rows], types[rows])]
    if cut := seed % 3 == 0:  # a type is then of the even batches, of the odd ones, or of all
        shared = rng.random(len(rows)) < rng.uniform(0, 0.7)
        rows = rows[shared[sides[1]] | (rng.integers(2, size=len(rows))[sides[1]] == sides[0] % 2)]
    if len(set(batches[rows])) < 2:
        return
    own = Cells(
        Expression(cells.X[rows], cells.var_names.to_numpy(str), batches[rows]), types[rows]
    )
    sketch, _, known = survey(own, constants.cluster_axes, constants, seed)
    codes = pair_codes(known.batches, labels := own.label_codes[sketch.rows])
    means = matching.Means.of(known.profiles, known.aligned, codes, constants)
    batches, labels = known.batches[first_rows(codes)], labels[first_rows(codes)]
    for _ in range(COMPARISONS):
        one, *others = rng.permutation(np.unique(batches))
        others = others[: rng.integers(len(others)) + 1]
        here, there = (np.flatnonzero(np.isin(batches, some)) for some in (one, others))
        ours, theirs = (means.pooled(some, labels[some]) for some in (here, there))
        found = matching.Comparison.of(known.model, ours, theirs, constants)
        pairs = found.paired(found.apart < 0, found.apart >= 0)
        table = pd.DataFrame(found.terms(*pairs), columns=list(matching.TERMS))
        same = np.unique(labels[here])[pairs[0]] == np.unique(labels[there])[pairs[1]]
        sizeable = found.own.errors[pairs[0]] <= 1 / constants.enough_cells
        yield table.assign(same=same, weight=1 / len(here), cut=cut)[sizeable]


def trial(cells: ad.AnnData, seed: int) -> Iterator[pd.DataFrame]:
    """A table of cells for each query."""
    rows, batches, types = some_batches(cells, rng := np.random.default_rng(seed))
    asked = rows[batches[rows] == rng.choice(batches[rows])]
    present, sizes = np.unique(types[asked], return_counts=True)
    missing = rng.choice(present, rng.integers(2), p=sizes**0.5 / (sizes**0.5).sum())
    taught = rows[~np.isin(rows, asked) & ~np.isin(types[rows], missing)]
    names, sizes = np.unique(types[taught], return_counts=True)
    if np.isin(types[asked], names[sizes >= FEWEST_TAUGHT]).sum() < 30 or len(names) < 2:
        return
    genes = cells.var_names.to_numpy(dtype=str)
    atlas = Cells(Expression(cells.X[taught], genes, batches[taught]), types[taught])
    fit = run_method("sida_plus", atlas, Run(seed))
    assert isinstance(fit, Fit)
    reference = fit.reference
    for kind, values, columns, truth in queries(cells.X[asked], types[asked], reference, rng):
        match, one = reference.space.at(columns), np.zeros(len(truth), dtype=int)
        logged = match.logged(values)
        found = Route.of(reference, match, logged, one, 1).evidence(logged, one)
        parts = {"novelty": (found.judged.terms, TERMS)}
        parts["confidence"] = found.confidence_terms, CONFIDENCE_TERMS
        table = {
            (key, n): own[:, i] for key, (own, terms) in parts.items() for i, n in enumerate(terms)
        }
        best = reference.types[found.probabilities.argmax(axis=1)]
        facts = {"kind": kind, "seed": seed, "new": ~np.isin(truth, names), "right": best == truth}
        facts["known"] = np.isin(truth, names[sizes >= FEWEST_TAUGHT])
        facts["missed"] = facts["new"] & (facts["new"].sum() >= FEWEST_TAUGHT)
        share, alike = 1 if kind == "whole" else 0.2, np.bincount(facts["new"])[1 * facts["new"]]
        facts["weight"] = share / max(len(truth), FEWEST_TAUGHT)
        facts["even"] = share * np.where(facts["new"], 0.35, 1) / np.maximum(alike, FEWEST_TAUGHT)
        yield pd.DataFrame(table | {("fact", key): own for key, own in facts.items()})[found.usable]


def _logistic(terms: np.ndarray, outcome: pd.Series, weights: pd.Series) -> np.ndarray:
    regression = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    return regression.fit(terms.astype(float), outcome, weights).coef_[0]


def fitted_names(pairs: pd.DataFrame) -> list[float]:
    terms = pairs[list(matching.TERMS)].to_numpy()
    return list(_logistic(terms, pairs["same"], pairs["weight"]).round(3).tolist())


def name_scores(pairs: pd.DataFrame, weights: list[float]) -> pd.Series:
    """The shares of the true pairs that are merged, and of the merges that are wrong."""
    merged = expit(pairs[list(matching.TERMS)].to_numpy() @ weights) > Constants.confident
    same = pairs["same"].to_numpy()
    return pd.Series({"merged": merged[same].mean(), "wrong": (~same[merged]).mean()})


def fitted(table: pd.DataFrame) -> dict[str, object]:
    # A rare new type counts as much as a common one, and then the odds are put back to scale.
    judged, old = table[table["fact", "new"] | table["fact", "known"]], table[~table["fact", "new"]]
    facts, terms = judged["fact"], judged["novelty"].to_numpy()
    slopes = _logistic(terms, facts["new"], facts["even"])
    scale, offset = _logistic(np.c_[terms @ slopes, terms[:, -1]], facts["new"], facts["weight"])
    novelty = (scale * slopes + offset * np.eye(len(slopes))[-1]).round(3).tolist()
    right = _logistic(old["confidence"].to_numpy(), old["fact", "right"], old["fact", "weight"])
    facts = table["fact"]
    usual = facts["known"] & (facts["kind"] == "whole")
    chances = expit(table["novelty"][usual].to_numpy() @ novelty)
    limit = np.quantile(chances, 1 - LOST, weights=facts["weight"][usual], method="inverted_cdf")
    return {
        "novelty_limit": round(float(limit), 3),
        "novelty_weights": novelty,
        "confidence_weights": right.round(3).tolist(),
    }


def scores(table: pd.DataFrame, models: dict[str, object]) -> pd.DataFrame:
    """For each query."""
    new, right = (
        expit(table[key].to_numpy() @ models[f"{key}_weights"]) for key in ("novelty", "confidence")
    )
    facts, unknown, confidence = table["fact"], new > models["novelty_limit"], (1 - new) * right
    each = facts[["kind", "seed"]].assign(
        lost=np.where(facts["known"], unknown, np.nan),
        caught=np.where(facts["missed"], unknown, np.nan),
        sure_and_wrong=(confidence >= 0.8) & ~facts["right"],
        sure_and_right=np.where(facts["known"], (confidence >= 0.8) & facts["right"], np.nan),
        overconfidence=confidence - facts["right"],
    )
    return each.groupby(["kind", "seed"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a folder for each collection")
    parser.add_argument("--trials", type=int, default=50, help="for each collection")
    parser.add_argument("--write", action="store_true", help=f"replace {CALIBRATION.name}")
    parser.add_argument(
        "--names", action="store_true", help="fit the model of names, not those of cells"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    draw, tables = name_trial if arguments.names else trial, {}
    for name in NAMES:
        cells = collection(arguments.data / name)
        drawn = [each for seed in range(arguments.trials) for each in draw(cells, seed)]
        tables[name] = pd.concat(drawn, ignore_index=True)

    def without(name: str) -> pd.DataFrame:
        return pd.concat([tables[n] for n in NAMES if n != name], ignore_index=True)

    if arguments.names:
        found = {name: name_scores(tables[name], fitted_names(without(name))) for name in NAMES}
        print(pd.DataFrame(found).T.round(3).to_string())
        models: dict[str, object] = {"matching_weights": fitted_names(without(""))}
    else:
        held_out = {name: scores(tables[name], fitted(without(name))) for name in NAMES}
        every = pd.concat(held_out, names=["collection"])
        print(every.xs("whole", level="kind").groupby("collection").mean().round(3).to_string())
        print(every.groupby("kind").mean().round(3).to_string())
        models = fitted(without(""))
    print(models)
    if arguments.write:
        write_text(CALIBRATION, json.dumps(json.loads(CALIBRATION.read_bytes()) | models) + "\n")


if __name__ == "__main__":
    main()
