"""scVI and scANVI on the scoreboard that `plus_scores.py` gives to sida_plus and Harmony.

scVI sees no label, so each of a seed's scANVI fits starts from the same one.
Scores that are already in TABLE are used again.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
from real_data import SEEDS, load, show_means

from sida.benchmark import metrics
from sida.benchmark.scoreboard import Scoreboard
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.io.tables import write_tsv
from sida.methods import catalogue
from sida.methods.networks import scvi
from sida.methods.runner import run_method

KEYS = ["collection", "seed", "run"]


def measure(data: Path, name: str, seed: int) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore", InputWarning)
    board, run = Scoreboard(load(data, name), seed), Run(seed)
    with scvi.trainer_options(run) as options:
        model = scvi.fit(board.cells.without_labels(), options, **catalogue.method("scvi").settings)
    points = model.get_latent_representation()
    with patch.object(scvi, "fit", return_value=model):
        rows = {
            "scvi": metrics.score(board, lambda cells: points),
            "scanvi": metrics.score(board, lambda c: run_method("scanvi", c, run).embedding),
        }
    return [dict(zip(KEYS, (name, seed, key), strict=True)) | row for key, row in rows.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("table", type=Path, metavar="TABLE", help="a TSV file of every score")
    parser.add_argument(
        "--collections", nargs="+", default=["pbmc", "species", "marrow", "pancreas"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    path = arguments.table
    rows = pd.read_csv(path, sep="\t").to_dict("records") if path.exists() else []
    done = {(row["collection"], row["seed"]) for row in rows}
    left = [each for each in product(arguments.collections, arguments.seeds) if each not in done]
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        for finished in as_completed([pool.submit(measure, arguments.data, *e) for e in left]):
            rows += finished.result()
            write_tsv(pd.DataFrame(rows), path)
    show_means("scores", pd.DataFrame(rows).set_index(KEYS))


if __name__ == "__main__":
    main()
