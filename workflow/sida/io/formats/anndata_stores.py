"""AnnData's own formats.

A matrix is sorted as it is read, so that methods can share its arrays.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import zarr
from anndata.experimental import IOSpec, read_dispatched, read_elem_lazy
from scipy import sparse

from sida.core.measured import ALL_GENES

ROOM = 75_000_000
"""The most stored values of a matrix that is read whole, where it could stay on disk."""
BLOCK_VALUES = 4_000_000
MATRICES = ("/X", "/raw/X", "/layers/", "/obsp/")


def is_current_h5ad(path: str | Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return _is_current(file)


def read_h5ad(path: Path, room: float = np.inf) -> ad.AnnData:
    """A matrix of more values than `room` becomes a Dask array, if it is stored by rows."""
    with h5py.File(path.absolute()) as file:
        return read_group(file, room) if _is_current(file) else ad.read_h5ad(path)


def read_group(group: h5py.Group | zarr.Group, room: float = np.inf) -> ad.AnnData:
    return read_dispatched(group, partial(_matrix_or_element, room=room))


def read_zarr(path: Path, room: float = np.inf) -> ad.AnnData:
    group = zarr.open_group(path.absolute(), mode="r")
    return read_group(group, room) if _is_current(group) else ad.read_zarr(path)


def _size(elem: Any) -> int:
    return int((elem if hasattr(elem, "dtype") else elem["data"]).size)


def by_blocks(elem: Any) -> Any:
    """A stored CSR or dense matrix as a Dask array, whose blocks have whole rows."""
    cells, genes = elem.shape if hasattr(elem, "dtype") else elem.attrs["shape"]
    rows = min(cells, BLOCK_VALUES * int(cells) // max(1, _size(elem)))
    return read_elem_lazy(elem, chunks=(max(1, int(rows)), int(genes)))


def read_obs(path: Path) -> pd.DataFrame:
    with h5py.File(path) as file:
        return ad.io.read_elem(file["obs"]) if _is_current(file) else ad.read_h5ad(path).obs


def _is_current(root: h5py.File | zarr.Group) -> bool:
    """Files from before anndata 0.8 cannot be read one element at a time."""
    return root.attrs.get("encoding-type") == "anndata"


def _element(read: Callable[..., Any], elem_name: str, elem: Any, *, iospec: IOSpec) -> Any:
    """pandas' own strings become plain ones, which R's readers and older anndata can open."""
    held = read(elem)
    if iospec.encoding_type != "nullable-string-array":
        return held
    plain = held.to_numpy(dtype=object, na_value=None)
    return pd.Categorical(plain) if held.isna().any() else plain


def _matrix_or_element(
    read: Callable[..., Any], elem_name: str, elem: Any, *, iospec: IOSpec, room: float
) -> Any:
    kind = iospec.encoding_type if f"/{elem_name.lstrip('/')}".startswith(MATRICES) else ""
    seldom_used = elem_name.endswith(f"obsm/{ALL_GENES}") and room < np.inf
    if seldom_used or (kind in ("csr_matrix", "array") and _size(elem) > room):
        return by_blocks(elem)
    if kind not in ("csr_matrix", "csc_matrix") or "obsp/" in elem_name:
        return _element(read, elem_name, elem, iospec=iospec)
    shape = tuple(elem.attrs["shape"])
    index = np.int32 if max(_size(elem), *shape) < 2**31 else np.int64
    indices, indptr = (np.asarray(elem[key], index) for key in ("indices", "indptr"))
    matrix = getattr(sparse, kind)((elem["data"][:], indices, indptr), shape)
    matrix.check_format()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
