"""R's values, as rdata gives them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.errors import InputError

CODE = {"CLO", "ENV", "BCODE", "EXTPTR", "LANG", "BUILTIN", "SPECIAL", "PROM", "NAMESPACE", "EXPR"}
SPARSE = {"dgCMatrix", "dgRMatrix", "dgTMatrix"}


def parse(path: Path) -> tuple[dict[str, Any], bool]:
    """The file's objects by name, and whether they are the members of one list."""
    import rdata

    class Converter(rdata.conversion.SimpleConverter):
        """An analysis logs functions and calls beside its data."""

        def _convert_next(self, data: Any) -> Any:
            is_code = getattr(data, "object", data).info.type.name in CODE
            return None if is_code else super()._convert_next(data)

    # By content, as the suffix may be any.
    parsed = rdata.parser.parse_data(
        path.read_bytes(), extension=".rds" if path.suffix.lower() == ".rds" else None
    )
    held = Converter(default_encoding="utf-8").convert(parsed)
    workspace = parsed.object.info.type.name == "LIST"
    if workspace and len(held) == 1 and isinstance(only := next(iter(held.values())), dict | list):
        held, workspace = only, False
    if isinstance(held, list):
        held = dict(enumerate(held, start=1))
    if not isinstance(held, dict):
        return {"": held}, False
    return {str(name): value for name, value in held.items()}, not workspace


def members(held: Any) -> dict[str, Any]:
    """Of a named list, or of one of Bioconductor's lists and tables."""
    held = getattr(held, "listData", held)
    return {str(name): value for name, value in held.items()} if isinstance(held, dict) else {}


def is_matrix(held: Any) -> bool:
    if isinstance(held, pd.DataFrame):
        return all(map(pd.api.types.is_numeric_dtype, held.dtypes))
    if hasattr(held, "Dim"):
        return bool(SPARSE & set(getattr(held, "class")))
    return getattr(held, "ndim", 0) == 2 and held.dtype.kind in "fiu"


def shape(held: Any) -> tuple[int, ...]:
    return tuple(held.Dim) if hasattr(held, "Dim") else held.shape


def values(held: Any) -> sparse.spmatrix:
    if isinstance(held, pd.DataFrame):
        return sparse.csr_matrix(held.to_numpy(dtype=np.float32, na_value=np.nan))
    if not hasattr(held, "Dim"):
        return sparse.csr_matrix(np.ma.filled(np.ma.asarray(held).astype(np.float32), np.nan))
    if not hasattr(held, "p"):
        return sparse.coo_matrix((held.x, (held.i, held.j)), shape(held), dtype=np.float32)
    if hasattr(held, "i"):
        return sparse.csc_matrix((held.x, held.i, held.p), shape(held), dtype=np.float32)
    return sparse.csr_matrix((held.x, held.j, held.p), shape(held), dtype=np.float32)


def dimnames(held: Any) -> list[Any]:
    """The names along each axis, or None. rdata gives a plain matrix with names as an xarray."""
    if isinstance(held, pd.DataFrame):
        return [held.index, held.columns]
    if hasattr(held, "Dimnames"):
        return list(held.Dimnames.values() if isinstance(held.Dimnames, dict) else held.Dimnames)
    axes, names = getattr(held, "dims", (0, 1)), getattr(held, "coords", {})
    return [names[axis].values if axis in names else None for axis in axes]


def index(names: Any) -> pd.Index:
    return pd.Index([str(name) for name in names], dtype=object)


def from_matrix(held: Any, source: str) -> AnnData:
    """The matrix as it lies, its rows in `obs`."""
    if any(axis is None for axis in dimnames(held)):
        raise InputError(f"{source}: the matrix lacks row or column names. Set its dimnames in R.")
    return AnnData(
        values(held).tocsr(), *(pd.DataFrame(index=index(axis)) for axis in dimnames(held))
    )
