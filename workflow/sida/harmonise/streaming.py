"""Reading an h5ad file's matrix by blocks of rows, and adding to a copy of the file."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
from scipy import sparse

from sida.core.errors import InputError, refusing
from sida.core.files import atomic
from sida.core.findings import Findings
from sida.harmonise.scale import LOG_BASES, unlog
from sida.harmonise.values import counts_slot, linear_values, refuse_mixed
from sida.io.h5ad import writing
from sida.io.writable import make_writable

BLOCK_CELLS = 4_096
SAMPLE_RUNS, RUN_CELLS = 20, 100
UNREADABLE = "Check that it is a complete h5ad file."


def _matrix_key(layer: str | None) -> str:
    return {None: "X", "X": "X", "raw": "raw/X"}.get(layer, f"layers/{layer}")


def _by_rows(file: h5py.File, layer: str | None) -> Any:
    """A slot's matrix, still on disk, or None if it cannot be read by rows."""
    stored = file.get(_matrix_key(layer))
    match None if stored is None else stored.attrs.get("encoding-type"):
        case "csr_matrix":
            return ad.io.sparse_dataset(stored)
        case "array" if stored.dtype.kind in "buif":
            return stored
    return None


def can_stream(path: str | Path, layer: str | None) -> bool:
    """Whether this is a current h5ad file whose matrix is stored by rows."""
    if not (str(path).lower().endswith(".h5ad") and h5py.is_hdf5(path)):
        return False
    with refusing(path, UNREADABLE), h5py.File(path) as file:
        return file.attrs.get("encoding-type") == "anndata" and _by_rows(file, layer) is not None


class Stream:
    """An open h5ad file. `shell` has its `obs`, `var` and `obsm`, and no matrix."""

    def __init__(self, file: h5py.File, layer: str | None, source: str) -> None:
        self.file, self.source = file, source
        self.shell = ad.AnnData(obs=ad.io.read_elem(file["obs"]), var=ad.io.read_elem(file["var"]))
        for name in file.get("obsm", ()):
            self.shell.obsm[name] = ad.io.read_elem(file["obsm"][name])
        self.layers = list(file.get("layers", ()))
        ours = (name for name in file.get("uns", ()) if name.startswith("sida"))
        self.records = {name: ad.io.read_elem(file["uns"][name]) for name in ours}
        self._choose(layer)

    def _choose(self, layer: str | None) -> None:
        self.layer, self.matrix = layer, _by_rows(self.file, layer)
        self.genes = ad.io.read_elem(self.file["raw/var"]) if layer == "raw" else self.shell.var
        if self.matrix.shape != (self.shell.n_obs, len(self.genes)):
            raise ValueError("the matrix does not fit the lists of cells and genes")

    def _rows(self, matrix: Any, start: int, count: int) -> sparse.csr_matrix:
        with refusing(self.source, UNREADABLE):
            rows = sparse.csr_matrix(matrix[start : start + count], dtype=np.float32)
            rows.check_format()
        return rows

    def _sample(self, layers: Iterable[str]) -> ad.AnnData:
        """These slots of runs of cells from all over the file, or of the whole of a small one."""
        starts = range(0, self.shell.n_obs, max(RUN_CELLS, -(-self.shell.n_obs // SAMPLE_RUNS)))
        slots = {
            name: sparse.vstack([self._rows(matrix, at, RUN_CELLS) for at in starts], format="csr")
            for name in layers
            if (matrix := _by_rows(self.file, name)) is not None
        }
        raw = {"X": slots.pop("raw")} if "raw" in slots else None
        cells = sum(min(RUN_CELLS, self.shell.n_obs - at) for at in starts)
        x, shape = slots.pop("X", None), (cells, self.shell.n_vars)
        return ad.AnnData(sparse.csr_matrix(shape) if x is None else x, layers=slots, raw=raw)

    def prefer_counts(self, declared: str, findings: Findings) -> str | None:
        """Unless a slot or a kind was named, move to the real counts if there are any."""
        if self.layer is None and declared == "auto" and (self.layers or "raw" in self.file):
            with refusing(self.source, UNREADABLE):
                self._choose(
                    counts_slot(self._sample(["X", "raw", *self.layers]), self.source, findings)
                )
        return self.layer

    def kind_of_values(self, declared: str, findings: Findings) -> str:
        """Decided on a sample, as the whole matrix is never held."""
        options = (self.source, self.layer, declared, findings)
        try:
            return linear_values(self._sample([self.layer or "X"]), *options)[1]
        except InputError:  # again with every slot, so that the refusal can offer another
            every = ["X", "raw", *self.file.get("layers", ())]
            return linear_values(self._sample(every), *options)[1]

    def blocks(self, kind: str) -> Iterator[sparse.csr_matrix]:
        """Linear values, in order."""
        for start in range(0, self.shell.n_obs, BLOCK_CELLS):
            block = self._rows(self.matrix, start, BLOCK_CELLS)
            block.sum_duplicates()
            block.eliminate_zeros()
            refuse_mixed(block, kind, self.source)
            if kind in LOG_BASES:
                block = unlog(block, kind)
            if not (np.isfinite(block.data).all() and (block.data >= 0).all()):
                raise InputError(
                    f"{self.source}: {self.layer or 'X'} holds negative, missing or infinite "
                    f"values after cell {start:,}. Give counts, per-million or log(1 + x) values "
                    f"throughout."
                )
            yield block


@contextmanager
def opened(path: str | Path, layer: str | None) -> Iterator[Stream]:
    with h5py.File(path) as file:
        with refusing(path, UNREADABLE):
            stream = Stream(file, layer, str(path))
        if not stream.shell.n_obs:
            raise InputError(f"{path}: there are no cells in it.")
        yield stream


def write_extended(
    path: str | Path,
    out: str | Path,
    shell: ad.AnnData,
    layers: Mapping[str, Iterable[sparse.csr_matrix]],
    renamed_layers: Mapping[str, str],
) -> None:
    """Copy the file at `path`, with the tables of `shell`, and with layers given block by block."""
    # Columns keep the encoding that they came in.
    with atomic(out) as scratch, ad.settings.override(allow_write_nullable_strings=True):
        make_writable(shell)
        shutil.copyfile(path, scratch)
        with writing(scratch, "r+") as file:
            ad.io.write_elem(file, "obs", shell.obs)
            ad.io.write_elem(file, "var", shell.var)
            for group in ("obsm", "uns", "layers"):
                if group not in file:
                    ad.io.write_elem(file, group, {})
            for group, entries in ("obsm", shell.obsm), ("uns", shell.uns):
                for name, value in entries.items():
                    ad.io.write_elem(file[group], name, value)
            for old, new in renamed_layers.items():
                file["layers"].move(old, new)
            for name, blocks in layers.items():
                _write_blocks(file["layers"], name, iter(blocks))


def _write_blocks(group: h5py.Group, name: str, blocks: Iterator[sparse.csr_matrix]) -> None:
    # A million corrected cells hold more values than 32 bits can count.
    ad.io.write_elem(group, name, next(blocks), dataset_kwargs={"indptr_dtype": np.int64})
    for block in blocks:
        ad.io.sparse_dataset(group[name]).append(block)
