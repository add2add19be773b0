"""limma's `removeBatchEffect` (Ritchie et al. 2015), protecting the condition; then a PCA."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import pinv
from sklearn.utils.extmath import svd_flip

from sida.core.cells import Cells, batch_columns
from sida.core.fit import Result, Run
from sida.core.groups import pair_codes, sum_by_group

CHUNK = 4096
ROUNDING = 1e-8


def batch_offsets(
    matrix: np.ndarray | sparse.csr_matrix, obs: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's combination of batch and condition, and the batch columns' fitted sum in each.

    They are fitted to what the condition leaves, so what both could explain stays with it.
    """
    kept = obs.get("condition", pd.Series("", obs.index))
    codes = pair_codes(pd.factorize(obs["batch"])[0], pd.factorize(kept)[0])
    sizes, first = np.bincount(codes), np.unique(codes, return_index=True)[1]
    protected = pd.get_dummies(kept.iloc[first]).to_numpy(float)
    removed = pd.get_dummies(batch_columns(obs).iloc[first]).to_numpy(float)
    root = np.sqrt(sizes)[:, None]
    beyond = root * (removed - protected @ np.linalg.lstsq(root * protected, root * removed)[0])
    sums = sparse.csr_matrix(sum_by_group(matrix, codes, len(sizes))).toarray()
    return codes, removed @ pinv(beyond, atol=ROUNDING) @ (sums / root)


def integrate(cells: Cells, run: Run, *, dimensions: int) -> Result:
    """Principal components of the corrected variable genes, which are dense a chunk at a time."""
    logged = cells.expression.logged_variable
    codes, offsets = batch_offsets(logged, cells.obs)
    centre = np.asarray(logged.mean(axis=0)).ravel() - np.bincount(codes) @ offsets / len(codes)
    offsets = (offsets + centre).astype(np.float32)

    def corrected(start: int) -> np.ndarray:
        rows = slice(start, start + CHUNK)
        return logged[rows].toarray() - offsets[codes[rows]]

    starts = range(0, len(codes), CHUNK)
    scatter = sum((chunk.T @ chunk).astype(np.float64) for chunk in map(corrected, starts))
    axes = np.linalg.eigh(scatter).eigenvectors[:, ::-1][:, :dimensions]
    axes, _ = svd_flip(axes.copy(), None)
    return Result(np.vstack([corrected(start) @ axes for start in starts]))
