"""Moving matrices that could only be read whole to disk, so that data sets do not add up."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import h5py
from anndata import AnnData
from scipy import sparse

from sida.core.blocks import is_lazy
from sida.io.formats import anndata_stores
from sida.io.h5ad import write_element, writing


def _on_disk(matrix: Any, folder: Path) -> Any:
    with writing(path := folder.absolute() / f"{uuid4()}.h5", "w") as file:
        write_element(file, "X", matrix.tocsr() if sparse.issparse(matrix) else matrix)
    with h5py.File(path) as file:
        return anndata_stores.by_blocks(file["X"])


def spill(adata: AnnData, folder: Path, held: int) -> None:
    """Those that do not fit beside the `held` values become Dask arrays of files in `folder`."""

    def placed(matrix: Any) -> Any:
        numeric = matrix is not None and not is_lazy(matrix) and matrix.dtype.kind in "fiub"
        large = numeric and matrix.size and matrix.size + held > anndata_stores.ROOM
        return _on_disk(matrix, folder) if large else matrix

    adata.X, own = None, placed(adata.X)
    adata.X = own
    for name in filter(None, list(adata.layers)):
        adata.layers[name] = placed(adata.layers[name])
    if (raw := adata.raw) is not None:
        adata.raw = AnnData(placed(raw.X), adata.obs[[]], raw.var, varm=raw.varm)
