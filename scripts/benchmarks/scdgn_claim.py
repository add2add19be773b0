"""Does scDGN's lead over a plain network grow with confounding, and where does it rank?

The networks train at the paper's length, and a validation batch chooses the epoch, λ and the
margin. Each draw has its own blocks and seed. Accuracies that are already in TABLE are used again.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd
from real_data import load
from scipy.stats import ttest_rel

from sida.benchmark.calls import agreement
from sida.benchmark.fit import fit
from sida.benchmark.holdouts import pooled, split
from sida.core.errors import InputWarning
from sida.io.tables import write_tsv
from sida.labels.hierarchy import true_labels
from sida.methods import catalogue

SPLITS = {  # the test batch, the validation batch, and the levels of confounding in bits
    "pbmc": ("pbmc3k", "10x_5p", (None, 0.458, 0.931)),
    "species": ("human3", "human4", (None, 0.931, 1.5)),
}
PAPER = ["nn", "castle", "nn_mnn", "nn_scvi", "nn_seurat", "scdgn"]
METHODS = [*PAPER, "logistic", "sida_plus"]
KEYS = ["collection", "level", "draw", "method"]


def measure(
    data: Path, path: Path, collections: list[str], methods: list[str], draws: int
) -> pd.DataFrame:
    rows = pd.read_csv(path, sep="\t").to_dict("records") if path.exists() else []
    for draw, name in product(range(draws), collections):
        cells, (test, validation, levels) = load(data, name), SPLITS[name]
        for level, bits in enumerate(levels):
            holdout = replace(split(cells, [test], [validation], f"{bits} {draw}", bits), seed=draw)
            for method in methods:
                row = dict(zip(KEYS, (name, level, draw, method), strict=True))
                if any(row.items() <= done.items() for done in rows):
                    continue
                aligner = catalogue.method(method, "classify").aligner
                aligned = fit(aligner, pooled(holdout)).embedding if aligner else None
                result = fit(method, holdout, step="classify", aligned=aligned)
                truth, calls = true_labels(cells)[holdout.scored], true_labels(cells, result.calls)
                facts = {"bits": holdout.facts["reached"], "cells": len(holdout.given)}
                rows.append(row | facts | agreement(truth, calls) | result.chosen)
                write_tsv(pd.DataFrame(rows), path)
    return pd.DataFrame(rows)


def summarise(table: pd.DataFrame) -> None:
    """A column for each level of confounding."""
    columns = {}
    for (name, _), own in table.groupby(["collection", "level"]):
        scores = own.pivot(index="draw", columns="method", values="accuracy")
        column = {"training cells": f"{own['cells'].mean():,.0f}"}
        column |= {
            m: f"{scores[m].mean():.3f} ± {scores[m].std():.3f}" for m in METHODS if m in scores
        }
        if {"nn", "scdgn"} <= set(scores):
            test = ttest_rel(scores["scdgn"], scores["nn"])
            lead = (scores["scdgn"] - scores["nn"]).mean()
            means = scores.filter(PAPER).mean()
            column["lead over nn (p)"] = f"{lead:+.3f} ({test.pvalue:.2f})"
            column["rank"] = f"{(means > means['scdgn']).sum() + 1} of {len(means)}"
        columns[f"{name}, {own['bits'].mean():.2f} bits"] = column
    print(pd.DataFrame(columns).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("table", type=Path, metavar="TABLE", help="a TSV file of every fit")
    parser.add_argument("--collections", nargs="+", choices=list(SPLITS), default=list(SPLITS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    chosen = arguments.collections, arguments.methods, arguments.draws
    summarise(measure(arguments.data, arguments.table, *chosen))


if __name__ == "__main__":
    main()
