"""Does scAlign misplace cells because two batches' shares of the types differ?

The pancreas's second largest batch is aligned with as many cells of the largest twice: once drawn
in the second's shares, and once in their own. Only the draws use the labels.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from real_data import load, show

from sida.core.cells import Cells
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.core.neighbours import nearest
from sida.methods.runner import run_method

FEWEST = 50  # cells of a type, in both batches


def agreement(cells: Cells, points: np.ndarray, asked: np.ndarray) -> float:
    """The share of `asked` cells whose nearest other cell has their type."""
    closest = nearest(points[~asked], points[asked], 1)[1][:, 0]
    return float(np.mean(cells.labels[~asked][closest] == cells.labels[asked]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    warnings.simplefilter("ignore", InputWarning)
    cells, rng = load(parser.parse_args().data, "pancreas"), np.random.default_rng(0)
    batches, labels = cells.expression.batches, cells.labels
    counts = pd.crosstab(labels, batches)
    first, second = counts.sum().nlargest(2).index
    counts = counts[(counts[[first, second]] >= FEWEST).all(axis=1)]
    pool, fixed = (
        np.flatnonzero((batches == name) & np.isin(labels, counts.index))
        for name in (first, second)
    )
    sizes = (counts[second] * (counts[first] / counts[second]).min()).astype(int)
    alike = [rng.choice(pool[labels[pool] == t], n, replace=False) for t, n in sizes.items()]
    draws = {
        "equal shares": np.concatenate(alike),
        "their own shares": rng.choice(pool, sizes.sum(), replace=False),
    }
    rows = {}
    for name, drawn in draws.items():
        pair = cells.subset(np.sort(np.r_[drawn, fixed]))
        asked = pair.expression.batches == first
        rows[name] = {
            method: agreement(pair, run_method(method, pair, Run()).embedding, asked)
            for method in ("unintegrated", "harmony", "scalign")
        }
    show(f"{first}'s cells whose nearest cell of {second} has their type", rows)


if __name__ == "__main__":
    main()
