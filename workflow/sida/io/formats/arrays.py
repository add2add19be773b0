"""NumPy archives with one cells × genes array, and one array for each of the cells' columns."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.errors import InputError
from sida.core.messages import listed, option


def read_arrays(path: Path, source: str, slot: str | None) -> AnnData:
    """Cells and genes are numbered, since such a file has no place for their names."""
    with np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    chosen = matrices if slot in (None, "X") else [name for name in matrices if name == slot]
    if len(chosen) != 1:
        raise InputError(
            f"{source}: its matrices are {listed(matrices)}. Name one with {option('layer')}."
        )
    matrix = sparse.csr_matrix(arrays[chosen[0]], dtype=np.float32)
    columns = {name: array for name, array in arrays.items() if array.shape == matrix.shape[:1]}
    return AnnData(matrix, pd.DataFrame(columns, [str(cell) for cell in range(matrix.shape[0])]))
