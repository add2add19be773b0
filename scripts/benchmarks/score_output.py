"""`hidden` and `mixing` of a synthetic data set. Usage: OUT.h5ad METHOD"""

import sys

import anndata as ad
import h5py
import numpy as np
from scipy import sparse

from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.cells import Cells, Expression

SCORED_BATCHES = 100

path, method = sys.argv[1:]
with h5py.File(path) as file:
    columns = {name: ad.io.read_elem(file["obs"][name]) for name in ("batch", "cell_type", "label")}
    # As many batches at every size, or the score would change with their number alone.
    count = int((columns["batch"].codes < SCORED_BATCHES).sum())
    embedding = file["obsm"][f"X_{method}"][:count]
batches, types = (np.asarray(columns[name][:count], dtype=str) for name in ("batch", "cell_type"))
board = Scoreboard(Cells(Expression(sparse.csr_matrix((count, 0)), np.array([]), batches), types))
trial = Trial(embedding, columns["label"][:count].isna())
print(*(np.mean([value for _, value in score(trial)]) for score in (board.transfer, board.mixing)))
