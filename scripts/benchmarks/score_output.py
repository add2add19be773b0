"""The hidden-label and mixing scores on a synthetic data set. Usage: OUT.h5ad METHOD"""

import sys

import anndata as ad
import numpy as np
from scipy import sparse

from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.cells import Cells, Expression

path, method = sys.argv[1:]
output = ad.read_h5ad(path, backed="r")
batches, types = (output.obs[name].to_numpy(dtype=str) for name in ("batch", "cell_type"))
board = Scoreboard(
    Cells(Expression(sparse.csr_matrix((len(types), 0)), np.array([]), batches), types)
)
trial = Trial(output.obsm[f"X_{method}"], output.obs["label"].isna().to_numpy())
for name, score in (("hidden", board.transfer), ("mixing", board.mixing)):
    print(f"{method}, {name}: {np.mean([value for _, value in score(trial)]):.3f}")
