"""The work files that pass between rules."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd

from sida.core.cells import Cells, Expression
from sida.core.files import atomic

REDUCTIONS = ("variable", "pcs", "batch_pcs")


def save_arrays(path: str | Path, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: str | Path, prefix: str = "") -> dict[str, np.ndarray]:
    """The arrays whose names start with `prefix`, without it."""
    with np.load(path) as file:
        return {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}


def load_embedding(path: str | Path) -> np.ndarray:
    with np.load(path) as file:
        return file["embedding"]


def load_element(path: str | Path, key: str) -> Any:
    """One part of an h5ad file, such as `obsm/X_umap`, without reading its matrices."""
    with h5py.File(path) as file:
        return ad.io.read_elem(file[key])


def load_obs(path: str | Path) -> pd.DataFrame:
    return load_element(path, "obs")


def save_reductions(path: str | Path, expression: Expression) -> None:
    save_arrays(path, {name: getattr(expression, name) for name in REDUCTIONS})


def load_cells(path: str | Path, reductions: str | Path | None = None) -> Cells:
    """A harmonised collection, with each study's own depth of labels."""
    cells = Cells.from_anndata(ad.read_h5ad(path))
    if reductions:
        vars(cells.expression).update(load_arrays(reductions))
    return cells
