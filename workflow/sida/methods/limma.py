"""limma's `removeBatchEffect` without covariates (Ritchie et al. 2015), then a PCA."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import svd_flip

from sida.core.cells import Cells
from sida.core.fit import Result, Run

CHUNK = 4096


def batch_offsets(matrix: np.ndarray | sparse.csr_matrix, batch_codes: np.ndarray) -> np.ndarray:
    """Each batch's mean less the unweighted mean of those means: the sum-to-zero fit."""
    means = np.vstack(
        [
            np.asarray(matrix[batch_codes == batch].astype(np.float64).mean(axis=0)).ravel()
            for batch in range(batch_codes.max() + 1)
        ]
    )
    return means - means.mean(axis=0)


def integrate(cells: Cells, run: Run, *, dimensions: int) -> Result:
    """Principal components of the corrected variable genes, which are dense a chunk at a time."""
    logged, codes = cells.expression.logged_variable, cells.expression.batch_codes
    offsets = batch_offsets(logged, codes)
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
