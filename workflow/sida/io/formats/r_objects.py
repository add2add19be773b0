"""R's .rds and .rda files, without R: matrices, data frames and Seurat objects."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.columns import as_text
from sida.core.errors import InputError
from sida.core.messages import choices, listed


def read_objects(path: Path) -> dict[str, Any]:
    """The file's objects by name. An .rds file holds one, which has no name."""
    import rdata

    held = rdata.conversion.convert(rdata.parser.parse_file(path), default_encoding="utf-8")
    return (
        {str(name): value for name, value in held.items()} if isinstance(held, dict) else {"": held}
    )


def read_r_frame(path: Path, source: str) -> pd.DataFrame:
    frames = [
        getattr(held, "meta.data", held)
        for held in read_objects(path).values()
        if isinstance(held, pd.DataFrame) or is_seurat(held)
    ]
    if len(frames) != 1:
        raise InputError(f"{source}: holds {len(frames)} data frames. Save the cells' one alone.")
    return frames[0].rename(columns=str)


def pick_matrix(objects: dict[str, Any], slot: str | None, source: str) -> Any:
    usable = {name: held for name, held in objects.items() if is_seurat(held) or _is_matrix(held)}
    if slot in usable:
        return usable[slot]
    if not usable:
        raise InputError(
            f"{source}: holds no matrix, dgCMatrix, numeric data frame or Seurat object. In R, "
            "save the counts and the cell table with saveRDS()."
        )
    if len(usable) > 1:
        raise InputError(f"{source}: holds {listed(usable)}. Name one of them as the slot.")
    (held,) = usable.values()
    if slot not in (None, "X") and not is_seurat(held):
        raise InputError(f"{source}: holds one matrix, and none named {slot!r}. Leave slot empty.")
    return held


def is_seurat(held: Any) -> bool:
    return hasattr(held, "meta.data") and hasattr(held, "assays")


def from_matrix(held: Any, source: str) -> AnnData:
    """The matrix as it lies, its rows in `obs`."""
    if isinstance(held, pd.DataFrame):
        names = [held.index, held.columns]
    elif hasattr(held, "Dimnames"):
        names = list(held.Dimnames.values() if isinstance(held.Dimnames, dict) else held.Dimnames)
    else:
        names = _dimnames(held)
    if len(names) != 2 or any(axis is None for axis in names):
        raise InputError(f"{source}: the matrix lacks row or column names. Set its dimnames in R.")
    return AnnData(_values(held).tocsr(), *(pd.DataFrame(index=_index(axis)) for axis in names))


def from_seurat(held: Any, slot: str | None, source: str) -> AnnData:
    """The RNA assay's counts, or another of its layers, with the cells' metadata."""
    assay = held.assays.get("RNA", held.assays[getattr(held, "active.assay")[0]])
    layers = getattr(assay, "layers", None) or {"counts": assay.counts, "data": assay.data}
    filled = {str(name): layer for name, layer in layers.items() if 0 not in _shape(layer)}
    name = slot if slot and slot != "X" else "counts" if "counts" in filled else "data"
    if name not in filled:
        raise InputError(
            f"{source}: the assay has no layer {name!r}. Name one as the slot, after JoinLayers() "
            f"if they are split. {choices(name, filled)}"
        )
    if hasattr(assay, "layers"):  # Seurat 5 keeps the names apart, with a flag for each layer.
        genes, cells = (
            _index(_dimnames(flags)[0])[flags.values[:, list(_dimnames(flags)[1]).index(name)]]
            for flags in (assay.features, assay.cells)
        )
        matrix = _values(filled[name])
    else:
        table = from_matrix(filled[name], source)
        matrix, genes, cells = table.X, table.obs_names, table.var_names
    obs = getattr(held, "meta.data").rename(columns=str)
    obs = obs.set_axis(_index(obs.index)).loc[cells]
    obs = obs.assign(
        **{key: as_text(obs[key]) for key in obs.select_dtypes(exclude=("number", bool))}
    )
    return AnnData(matrix.T.tocsr(), obs, pd.DataFrame(index=genes))


def _is_matrix(held: Any) -> bool:
    if isinstance(held, pd.DataFrame):
        return all(map(pd.api.types.is_numeric_dtype, held.dtypes))
    if hasattr(held, "Dim"):
        return "dgCMatrix" in getattr(held, "class")
    return getattr(held, "ndim", 0) == 2 and held.dtype.kind in "fiu"


def _shape(held: Any) -> tuple[int, ...]:
    return tuple(held.Dim) if hasattr(held, "Dim") else held.shape


def _values(held: Any) -> sparse.spmatrix:
    if hasattr(held, "Dim"):
        return sparse.csc_matrix((held.x, held.i, held.p), _shape(held), dtype=np.float32)
    if isinstance(held, pd.DataFrame):
        return sparse.csr_matrix(held.to_numpy(dtype=np.float32, na_value=np.nan))
    return sparse.csr_matrix(np.asarray(held, dtype=np.float32))


def _dimnames(held: Any) -> list[Any]:
    """The names along each axis of a plain R matrix, which rdata gives as an xarray."""
    axes = getattr(held, "dims", ())
    return [held.coords[axis].values if axis in held.coords else None for axis in axes]


def _index(names: Any) -> pd.Index:
    return pd.Index([str(name) for name in names], dtype=object)
