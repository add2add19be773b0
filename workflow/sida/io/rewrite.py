"""Writing cells that were read from a file, without encoding again what has not changed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import anndata as ad
import h5py

from sida.core.files import atomic
from sida.io.formats.anndata_stores import is_current_h5ad
from sida.io.h5ad import compression_of, write_cells, write_element, writing
from sida.io.tables import is_table
from sida.io.writable import make_writable

COPY_BYTES = 1 << 23
SLOTS = ("layers", "obsm", "varm", "obsp", "varp")


def _entries(adata: ad.AnnData) -> dict[str, dict[str, Any]]:
    return {s: {name: v for name, v in getattr(adata, s).items() if name} for s in SLOTS}


@contextmanager
def _copying(source: str | Path, target: Path) -> Iterator[None]:
    """In the background. An error in the block does not wait for the copy to end."""
    failed = Event()

    def copy() -> None:
        with Path(source).open("rb") as given, target.open("wb") as made:
            while not failed.is_set() and (size := given.readinto(buffer)):
                made.write(buffer[:size])

    buffer = memoryview(bytearray(COPY_BYTES))
    with ThreadPoolExecutor(1) as pool:
        copied = pool.submit(copy)
        try:
            yield
            copied.result()
        finally:
            failed.set()


class Rewriter:
    """Made as soon as `adata` is read from `path`. Its cells, genes and `X` must stay."""

    def __init__(self, path: str | Path, adata: ad.AnnData) -> None:
        self.path, self.adata, self._read = path, adata, _entries(adata)

    def write(self, out: str | Path) -> None:
        with self.meanwhile(out):
            pass

    @contextmanager
    def meanwhile(self, out: str | Path) -> Iterator[None]:
        """Write once the block has ended. From one h5ad file to another, a copy that is made
        meanwhile gains what is new. All else is written whole.
        """
        adata = self.adata
        if is_table(out) or not is_current_h5ad(self.path):
            yield
            write_cells(adata, out, compression_of(self.path))
            return
        with atomic(out) as scratch:
            with _copying(self.path, scratch):
                yield
            make_writable(adata)
            with writing(scratch, "r+") as file:
                tables = {"obs": adata.obs, "var": adata.var, "uns": dict(adata.uns)}
                for key, table in tables.items():
                    write_element(file, key, table)
                if adata.raw is not None:
                    write_element(file["raw"], "var", adata.raw.var)
                for slot, entries in _entries(adata).items():
                    if slot not in file:
                        write_element(file, slot, {})
                    _update(file[slot], self._read[slot], entries)


def _update(group: h5py.Group, before: dict[str, Any], now: dict[str, Any]) -> None:
    stored = {id(value): group[name] for name, value in before.items()}
    for name in before:
        del group[name]
    for name, value in now.items():
        if id(value) in stored:
            group[name] = stored.pop(id(value))
        else:
            write_element(group, name, value)
