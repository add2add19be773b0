"""AnnData's own formats.

An h5ad matrix is sorted as it is read, so that methods can share its arrays.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import zarr
from anndata.experimental import IOSpec, read_dispatched
from scipy import sparse


def read_h5ad(path: Path) -> ad.AnnData:
    with h5py.File(path) as file:
        if _is_current(file):
            return read_group(file)
    return ad.read_h5ad(path)


def read_group(group: h5py.Group) -> ad.AnnData:
    return read_dispatched(group, _h5ad_element)


def read_zarr(path: Path) -> ad.AnnData:
    group = zarr.open_group(path, mode="r")
    return read_dispatched(group, _element) if _is_current(group) else ad.read_zarr(path)


def read_obs(path: Path) -> pd.DataFrame:
    with h5py.File(path) as file:
        if _is_current(file):
            return ad.io.read_elem(file["obs"])
    return ad.read_h5ad(path).obs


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


def _h5ad_element(read: Callable[..., Any], elem_name: str, elem: Any, *, iospec: IOSpec) -> Any:
    is_expression = elem_name in ("/X", "/raw/X") or elem_name.startswith("/layers/")
    if not is_expression or iospec.encoding_type not in ("csr_matrix", "csc_matrix"):
        return _element(read, elem_name, elem, iospec=iospec)
    shape = tuple(elem.attrs["shape"])
    index = np.int32 if max(len(elem["data"]), *shape) < 2**31 else np.int64
    arrays = elem["data"][:], *(elem[key].astype(index)[:] for key in ("indices", "indptr"))
    matrix = getattr(sparse, iospec.encoding_type)(arrays, shape)
    matrix.check_format()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
