"""The work files that pass between rules."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import Cells, Expression
from sida.core.errors import InputError
from sida.core.files import atomic
from sida.core.fit import Result
from sida.labels.cells import with_rows

VERSIONS = "versions"
REDUCTIONS = ("variable", "pcs")


def _save(path: str | Path, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def _flat(value: Any, key: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, Mapping | pd.DataFrame):
        for name, part in value.items():
            yield from _flat(part, f"{key}/{name}")
    elif isinstance(value, pd.Categorical):
        yield from _flat({"codes": value.codes, "categories": value.categories}, key)
    else:
        array = np.asarray(value)
        yield key, array.astype(str) if array.dtype == object else array


def save_results(
    path: str | Path,
    results: Iterable[Any],
    references: bool = False,
    versions: Mapping[str, str] | None = None,
) -> None:
    """Each `Result` under its number, with its `reference` if those are asked for."""
    arrays: dict[str, np.ndarray] = {}
    for number, result in enumerate(results):
        arrays.update(_flat({f.name: getattr(result, f.name) for f in fields(Result)}, str(number)))
        if references:
            arrays[f"{number}/reference"] = np.frombuffer(result.reference.to_bytes(), np.uint8)
    _save(path, arrays | ({VERSIONS: np.array(json.dumps(versions))} if versions else {}))


def saved_versions(path: str | Path) -> dict[str, str]:
    with np.load(path) as file:
        return json.loads(file[VERSIONS][()])


def load_results(path: str | Path, skip: str = "") -> list[Result]:
    """`skip` names a field that is large and not needed."""
    tree: dict[str, Any] = {}
    with np.load(path) as file:
        for key in file:
            *branches, leaf = key.split("/")
            node = reduce(lambda node, name: node.setdefault(name, {}), branches, tree)
            if leaf not in ("reference", VERSIONS, skip):
                node[leaf] = file[key][()]
    for saved in tree.values():
        saved["tables"] = {name: pd.DataFrame(t) for name, t in saved.get("tables", {}).items()}
        saved["annotations"] = {
            name: pd.Categorical.from_codes(**own) if isinstance(own, dict) else own
            for name, own in saved.get("annotations", {}).items()
        }
    return [Result(**saved) for saved in tree.values()]


def load_annotations(path: str | Path | None) -> dict[str, Any]:
    """Those of the first result, or none without a file."""
    return load_results(path, "embedding")[0].annotations if path else {}


def saved_references(path: str | Path) -> Iterator[io.BytesIO]:
    with np.load(path) as file:
        yield from (io.BytesIO(file[key].tobytes()) for key in file if key.endswith("/reference"))


def load_embedding(path: str | Path) -> np.ndarray:
    """That of the first result."""
    with np.load(path) as file:
        return file["0/embedding"]


def stacked(paths: Iterable[str], table: str, methods: Sequence[str] = ()) -> pd.DataFrame:
    """One table of every result. With `methods`, one for each result, a column says whose it is."""
    parts = [result.tables[table] for path in paths for result in load_results(path, "embedding")]
    if methods:
        return pd.concat(parts, keys=methods, names=["method"]).reset_index(0)
    return pd.concat(parts, ignore_index=True)


def load_element(path: str | Path, key: str) -> Any:
    """One part of an h5ad file, such as `obsm/X_umap`, without reading its matrices."""
    import anndata as ad  # which takes longer than many a job that needs none of it
    import h5py

    with h5py.File(path) as file:
        return ad.io.read_elem(file[key])


def load_obs(path: str | Path) -> pd.DataFrame:
    return load_element(path, "obs")


def save_reductions(path: str | Path, expression: Expression) -> None:
    arrays = {name: getattr(expression, name) for name in REDUCTIONS}
    _save(path, arrays | {"shape": np.array(expression.matrix.shape)})


def load_cells(
    path: str | Path, reductions: str | Path | None = None, rows: Sequence[Mapping[str, str]] = ()
) -> Cells:
    """A harmonised collection, with each study's own depth of labels.

    `rows` are those of a label table, for a collection that was harmonised without one.
    """
    from sida.io.formats.anndata_stores import ROOM, read_h5ad

    cells = Cells.from_anndata(read_h5ad(Path(path), ROOM))
    if reductions:
        saved = dict(np.load(reductions))
        if tuple(saved.pop("shape")) != cells.expression.matrix.shape:  # a download has changed
            raise InputError(f"{reductions}: it is of other cells. Delete it, and run again.")
        vars(cells.expression).update(saved)
    return with_rows(cells, load_obs(path), rows) if rows else cells
