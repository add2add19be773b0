"""Writing cells: as an h5ad file, or as their table."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from anndata.experimental import write_dispatched
from scipy import sparse

from sida.core.blocks import blocks_of, is_lazy
from sida.core.files import atomic
from sida.io.tables import write_table
from sida.io.writable import make_writable


@contextmanager
def writing(path: Path, mode: str) -> Iterator[h5py.File]:
    """An HDF5 file in mode `w` or `r+`, on which a full disk is an `OSError`.

    HDF5 crashes if data that it has held back cannot be written. Through a Python file, and without
    a cache of chunks, it holds none back.
    """
    with path.open(f"{mode[0]}+b") as raw, h5py.File(raw, mode, rdcc_nbytes=0) as file:
        yield file


def compression_of(path: str | Path) -> dict[str, Any]:
    """That of `X`, as keywords for `write_h5ad`. Not its level: gzip's highest is very slow."""
    if not h5py.is_hdf5(path):
        return {}
    with h5py.File(path) as file:
        stored = file.get("X")
        stored = stored.get("data") if isinstance(stored, h5py.Group) else stored
        if stored is None or stored.compression not in ("gzip", "lzf"):
            return {}
        return {"compression": stored.compression}


def _lazy_or_element(
    write: Callable[..., None],
    group: h5py.Group,
    key: str,
    value: Any,
    *,
    iospec: object,
    dataset_kwargs: Mapping[str, Any],
) -> None:
    if not (is_lazy(value) and sparse.issparse(value._meta)):
        write(group, key, value, dataset_kwargs=dataset_kwargs)
        return
    # A million corrected cells hold more values than 32 bits can count.
    options, parts = {**dataset_kwargs, "indptr_dtype": np.int64}, blocks_of(value)
    ad.io.write_elem(group, key, next(parts), dataset_kwargs=options)
    for block in parts:
        ad.io.sparse_dataset(group[key]).append(block)


def write_element(
    group: h5py.Group, key: str, value: Any, compression: dict[str, Any] | None = None
) -> None:
    """By blocks if it is lazy, and with text as R's readers and older anndata open it."""
    with ad.settings.override(allow_write_nullable_strings=False):
        write_dispatched(group, key, value, _lazy_or_element, dataset_kwargs=compression or {})


def write_h5ad(
    adata: ad.AnnData, path: str | Path, compression: dict[str, Any] | None = None
) -> None:
    make_writable(adata)
    with atomic(path) as scratch, writing(scratch, "w") as file:
        write_element(file, "/", adata, compression)
        if adata.raw is None:
            file.pop("raw", None)  # a backed read would take this null for a matrix


def write_cell_table(adata: ad.AnnData, path: str | Path) -> None:
    """The ids, `obs`, and a column for each dimension of the embeddings whose keys start `X_`."""
    embeddings = [
        pd.DataFrame(points, columns=range(1, points.shape[1] + 1)).add_prefix(f"{key}_")
        for key, points in adata.obsm.items()
        if key.startswith("X_") and isinstance(points, np.ndarray) and points.ndim == 2
    ]
    table = pd.concat([adata.obs.reset_index(drop=True), *embeddings], axis=1)
    table.insert(
        0, "cell_id" if "cell" in table else "cell", adata.obs_names, allow_duplicates=True
    )
    write_table(table, path)
