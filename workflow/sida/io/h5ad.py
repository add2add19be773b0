"""Writing cells: as an h5ad file, or as their table."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd

from sida.core.files import atomic
from sida.io.tables import is_table, write_table
from sida.io.writable import make_writable


class _Patient(io.FileIO):
    """Keeps a failed write from HDF5, which would crash the process when it closes the file."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        view, done = memoryview(data).cast("B"), 0
        try:
            while not self.failure and done < len(view):
                done += super().write(view[done:])
        except OSError as error:
            self.failure = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


@contextmanager
def writing(path: Path, mode: str) -> Iterator[h5py.File]:
    """An HDF5 file in mode `w` or `r+`, on which a full disk is an `OSError`."""
    with _Patient(path, mode.rstrip("+") + "+") as raw:
        try:
            with h5py.File(raw, mode) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure


def compression_of(path: str | Path) -> dict[str, Any]:
    """That of an h5ad file's `X`, as keywords for `write_h5ad`."""
    if not h5py.is_hdf5(path):
        return {}
    with h5py.File(path) as file:
        stored = file.get("X")
        stored = stored.get("data") if isinstance(stored, h5py.Group) else stored
        if stored is None or stored.compression not in ("gzip", "lzf"):
            return {}
        return {"compression": stored.compression, "compression_opts": stored.compression_opts}


def write_h5ad(
    adata: ad.AnnData, path: str | Path, compression: dict[str, Any] | None = None
) -> None:
    """Atomically, and with text in the encoding that R's readers and older anndata open."""
    make_writable(adata)
    with (
        atomic(path) as scratch,
        ad.settings.override(allow_write_nullable_strings=False),
        writing(scratch, "w") as file,
    ):
        ad.io.write_elem(file, "/", adata, dataset_kwargs=compression or {})


def write_cell_table(adata: ad.AnnData, path: str | Path, keys: list[str]) -> None:
    """The ids, `obs`, and a column for each dimension of these embeddings."""
    parts = [adata.obs] + [
        pd.DataFrame(points, adata.obs_names, [f"{key}_{n + 1}" for n in range(points.shape[1])])
        for key in keys
        for points in [np.asarray(adata.obsm[key])]
    ]
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    table.insert(
        0, "cell_id" if "cell" in table else "cell", adata.obs_names, allow_duplicates=True
    )
    write_table(table, path)


def write_cells(
    adata: ad.AnnData, path: str | Path, compression: dict[str, Any] | None = None
) -> None:
    """By the name of `path`. A table has the embeddings whose keys start with `X_`."""
    if is_table(path):
        flat = [k for k, v in adata.obsm.items() if k.startswith("X_") and np.ndim(v) == 2]
        write_cell_table(
            adata, path, [key for key in flat if isinstance(adata.obsm[key], np.ndarray)]
        )
    else:
        write_h5ad(adata, path, compression)
