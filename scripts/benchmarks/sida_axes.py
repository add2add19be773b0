"""SIDA on each batch's own axes, as published, and on shared ones: scores on hidden labels."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from real_data import load, show

from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.errors import InputWarning
from sida.core.fit import Run
from sida.methods.runner import run_method

RUNS = {
    "unintegrated": ("unintegrated", {}),
    "shared axes": ("sida", {"most_own_axes": 1}),
    "own axes": ("sida", {"most_own_axes": 2_000}),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, metavar="DATA")
parser.add_argument("collection")
arguments = parser.parse_args()
warnings.simplefilter("ignore", InputWarning)
board = Scoreboard(load(arguments.data, arguments.collection))
hidden, scores = board.holdouts["hidden"], {"hidden": board.transfer, "mixing": board.mixing}
rows = {}
for name, (method, settings) in RUNS.items():
    trial = Trial(run_method(method, hidden.given, Run(), settings).embedding, hidden.scored)
    rows[name] = {key: np.mean([v for _, v in score(trial)]) for key, score in scores.items()}
show(arguments.collection, rows)
