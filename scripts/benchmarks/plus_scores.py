"""The figures of docs/sida-plus.md: the scoreboard, its ablations, and poor or missing labels."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from real_data import COLLECTIONS, load, show
from sida.evaluation import metrics
from sida.evaluation.scoreboard import TESTS, Scoreboard

from sida.core.cells import Cells
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.methods.runner import run_method

ABLATIONS: dict[str, dict[str, Any]] = {
    "whole": {},
    "no doubt": {"doubt": False},
    "no type axes": {"separation": 0.0},
    "no states": {"states": False},
    "no sharpening": {"sharpening": 0.0},
    "no spreads": {"spreads": False},
}


def embed(cells: Cells, seed: int = 0, **settings: Any) -> np.ndarray:
    return run_method("sida_plus", cells, Run(seed), settings).embedding


def scores(board: Scoreboard) -> None:
    rows = {f"seed {seed}": board.score(partial(embed, seed=seed)) for seed in range(3)}
    show("scoreboard", rows | {"mean": pd.DataFrame(rows).mean(axis=1).to_dict()})


def ablation(board: Scoreboard) -> None:
    show("ablation", {name: board.score(partial(embed, **s)) for name, s in ABLATIONS.items()})


def spreads(board: Scoreboard) -> None:
    """The SIDA paper's true-positive rate, with every label given."""
    types, rows = np.unique(board.types, return_inverse=True)[1], {}
    for name in ("whole", "no spreads"):
        scored = metrics.Scored(embed(board.cells, **ABLATIONS[name]), types, board.batches)
        rows[name] = {"true-positive rate": metrics.true_positive_rate(scored)[0]}
    show("matching spreads", rows)


def labels(board: Scoreboard) -> None:
    cells, noisy = board.cells, board.regimes["noisy"].given
    wrong, doubts = noisy.labels != board.types, {}
    for seed in range(3):
        notes = run_method("sida_plus", noisy, Run(seed)).annotations
        doubts[f"seed {seed}"] = {
            "precision": wrong[notes["doubted"]].mean(),
            "recall": notes["doubted"][wrong].mean(),
            "put right": (notes["likelier_label"] == board.types)[wrong & notes["doubted"]].mean(),
        }
    show("doubts, with 20% of labels shuffled", doubts)

    shuffled = cells.with_labels(np.random.default_rng(0).permutation(cells.labels))
    embeddings = {
        "harmony": run_method("harmony", cells, Run()).embedding,
        "no labels": embed(cells.without_labels()),
        "all shuffled": embed(shuffled),
    }
    totals = {
        name: board.totals(board.by_type(dict.fromkeys(TESTS, points))).set_index("metric")["value"]
        for name, points in embeddings.items()
    }
    show("without usable labels", {name: values.to_dict() for name, values in totals.items()})


def depth(board: Scoreboard) -> None:
    """The largest batch has parent labels only; its subtypes are scored."""
    cells, coarse = board.cells, board.regimes["subtype"]
    scored = coarse.scored & (board.batches == np.bincount(board.batches).argmax())
    parents = dict(zip(board.types, coarse.given.labels, strict=True))
    mixed = np.where(scored, coarse.given.labels, board.types)
    embeddings = {
        "declared": embed(Cells(cells.expression, mixed, parents)),
        "inferred": embed(Cells(cells.expression, mixed)),
        "neither": embed(Cells(cells.expression, mixed), infer_depth=False),
    }
    rows = {
        name: {
            "subtype": np.mean([value for _, value in board.transfer(points, scored)]),
            "mixing": np.mean([value for _, value in board.mixing(points, scored)]),
        }
        for name, points in embeddings.items()
    }
    show("labels of mixed depth", rows)


def main() -> None:
    parts = {part.__name__: part for part in (scores, ablation, spreads, labels, depth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--collections", nargs="+", default=COLLECTIONS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    for name in arguments.collections:
        print(f"\n== {name}")
        board = Scoreboard(load(arguments.data, name))
        for part in arguments.parts:
            parts[part](board)


if __name__ == "__main__":
    main()
