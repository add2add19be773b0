"""sida_plus on real collections: the scoreboard, its ablations, and what it makes of labels."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from real_data import SEEDS, load, show_means
from sklearn.metrics import f1_score

from sida.benchmark import metrics
from sida.benchmark.scoreboard import FEWEST_TO_SCORE, Scoreboard, Trial
from sida.core.cells import Cells
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.methods.runner import run_method
from sida.model.constants import FITTING

ABLATIONS: dict[str, dict[str, Any]] = {
    "doubt": {"doubt": False},
    "lumps": {"infer_depth": False},
    "type axes": {"separation": 0.0},
    "states": {"states": False},
    "spreads": {"spreads": False},
}
CONSTANT_ABLATIONS = {
    "denoising": {"outside_share": 1.0},
    "private populations": {"private_ratio": np.inf},
}
Rows = dict[str, dict[str, float]]


def embed(cells: Cells, seed: int, method: str = "sida_plus", **settings: Any) -> np.ndarray:
    return run_method(method, cells, Run(seed), settings).embedding


def label_free(board: Scoreboard, method: str) -> dict[str, float]:
    points = embed(board.cells.without_labels(), board.seed, method)
    return metrics.score(board, lambda cells: points)


def scores(board: Scoreboard) -> Rows:
    return {
        "sida_plus": metrics.score(board, partial(embed, seed=board.seed)),
        "without labels": label_free(board, "sida_plus"),
        "harmony": label_free(board, "harmony"),
    }


def ablation(board: Scoreboard) -> Rows:
    rows = {
        f"without {name}": metrics.score(board, partial(embed, seed=board.seed, **settings))
        for name, settings in ABLATIONS.items()
    }
    for name, constants in CONSTANT_ABLATIONS.items():
        with patch.dict(vars(FITTING), constants):
            rows[f"without {name}"] = metrics.score(board, partial(embed, seed=board.seed))
    return rows


def sampled(board: Scoreboard) -> Rows:
    """The way of a large input, with a sample that is thinned to scale."""
    few = {"fitted_cells": [len(board.cells) // 2] * 2, "fitted_per_label": 40, "wave_cells": 1_000}
    with patch.dict(vars(FITTING), few, fitted_whole=1.0):
        return {"half of the cells": metrics.score(board, partial(embed, seed=board.seed))}


def labels(board: Scoreboard) -> Rows:
    given, hidden, lumped, noisy = (
        run_method("sida_plus", board.holdouts[name].given, Run(board.seed)).annotations
        for name in ("given", "hidden", "lumped", "noisy")
    )
    asked, truth = board.holdouts["hidden"].scored, board.truth
    names, sizes = np.unique(truth[asked], return_counts=True)
    calls, counted = hidden["inferred_label"][asked], names[sizes >= FEWEST_TO_SCORE]
    wrong = board.holdouts["noisy"].given.labels != truth
    figures = {
        "hidden: macro F1": f1_score(truth[asked], calls, labels=counted, average="macro"),
        "lumped: put right": (lumped["inferred_label"] == truth)[
            board.holdouts["lumped"].scored
        ].mean(),
        "true: doubted": given["doubted"].mean(),
        "noisy: doubts right": wrong[noisy["doubted"]].mean(),
        "noisy: wrong doubted": noisy["doubted"][wrong].mean(),
    }
    return {"sida_plus": figures}


def names(board: Scoreboard, original: np.ndarray) -> Rows:
    """Half of the labels, as the table harmonises them and as each study wrote them."""
    holdout, rows = board.holdouts["hidden"], {}
    for run, given in (("table", board.truth), ("no table", original)):
        cells = Cells(board.cells.expression, np.where(holdout.scored, "", given))
        trial = Trial(embed(cells, board.seed), holdout.scored)
        scores = {"hidden": board.transfer(trial), "mixing": board.mixing(trial)}
        rows[run] = {name: float(np.mean([v for _, v in each])) for name, each in scores.items()}
    return rows


def main() -> None:
    parts: dict[str, Callable[..., Rows]] = {
        p.__name__: p for p in (scores, ablation, sampled, labels, names)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument(
        "--collections", nargs="+", default=["pbmc", "species", "marrow", "pancreas"]
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    collections = {name: load(arguments.data, name) for name in arguments.collections}
    for part in arguments.parts:
        more = {
            name: [load(arguments.data, name, "original_label").labels] if part == "names" else []
            for name in collections
        }
        runs = {
            (name, seed): pd.DataFrame(parts[part](Scoreboard(cells, seed), *more[name])).T
            for name, cells in collections.items()
            for seed in SEEDS
        }
        show_means(part, pd.concat(runs, names=["collection", "seed", "run"]))


if __name__ == "__main__":
    main()
