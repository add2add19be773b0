"""Seurat objects and SingleCellExperiments."""

from collections.abc import Mapping
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

from sida.core.errors import InputError
from sida.core.messages import choices, option
from sida.io.formats import LeaveOut
from sida.io.formats.r_values import dimnames, index, is_matrix, members, shape, values

RNA_ASSAYS = ("RNA", "originalexp", "Spatial")
USUAL_LAYERS = ("counts", "data", "logcounts")


def _is_seurat(held: Any) -> bool:
    return hasattr(held, "meta.data") and hasattr(held, "assays")


def is_analysis(held: Any) -> bool:
    experiment = any(str(name).endswith("Experiment") for name in getattr(held, "class", ()))
    has_cells = experiment or hasattr(held, "colData") or hasattr(held, "meta.data")
    return has_cells and hasattr(held, "assays")


def _names(held: Any) -> Any:
    """An empty slot of an S4 object arrives as a text."""
    return None if held is None or isinstance(held, str) else held


def _frame(columns: Mapping[Any, Any], names: Any) -> pd.DataFrame:
    """Columns that are lists or tables themselves are no columns here."""
    frame = pd.DataFrame(index=index(names))
    for name, held in columns.items():
        if getattr(held, "shape", None) == (len(frame),):
            own = pd.Series(getattr(held, "values", held)).infer_objects()
            plain = pd.api.types.is_numeric_dtype(own) or isinstance(own.dtype, pd.CategoricalDtype)
            frame[str(name)] = (
                own.array if plain else own.map(str, na_action="ignore").astype("category").array
            )
    return frame


def cell_table(held: Any) -> pd.DataFrame:
    """A Seurat object's `Idents` are its column `ident`."""
    if not _is_seurat(held):
        table = getattr(held, "colData", None)
        names = _names(getattr(table, "rownames", None))
        if names is None:
            first = next(iter(_assays(held).values()))
            if (names := dimnames(first)[1]) is None:
                names = range(1, shape(first)[1] + 1)
        return _frame(members(table), names)
    table = getattr(held, "meta.data")
    return _frame({"ident": getattr(held, "active.ident", None)} | dict(table.items()), table.index)


def _assays(held: Any) -> dict[str, Any]:
    assays = getattr(getattr(held.assays, "data", None), "listData", {})
    if isinstance(assays, list):
        return {f"assay{number}": each for number, each in enumerate(assays, 1)}
    return members(assays)


def _chosen(layers: Mapping[str, Any], slot: str | None, source: str) -> str:
    usual = next((name for name in (*USUAL_LAYERS, *layers) if name in layers), "counts")
    if (name := usual if slot in (None, "X") else slot) not in layers:
        raise InputError(
            f"{source}: there is no layer {name!r}. Name one with {option('layer')}. "
            f"{choices(name, layers)}"
        )
    return name


def _cells_by_genes(matrix: Any, genes: Any, cells: Any, source: str) -> ad.AnnData:
    if not is_matrix(matrix):
        raise InputError(
            f"{source}: its matrix is kept on disk, or is of an unknown class. Load it into memory "
            "in R, with as(counts, 'dgCMatrix'), and save it again."
        )
    return ad.AnnData(
        values(matrix).T.tocsr(), *(pd.DataFrame(index=index(n)) for n in (cells, genes))
    )


def _seurat_layer(assay: Any, names: list[str], source: str) -> ad.AnnData:
    """Split layers are joined as `JoinLayers` joins them."""
    if not hasattr(assay, "layers"):
        genes, cells = dimnames(matrix := getattr(assay, names[0]))
        return _cells_by_genes(matrix, genes, cells, source)
    parts = []
    for name in names:  # Seurat 5 keeps the names apart, with a flag for each layer.
        genes, cells = (
            dimnames(flags)[0][flags.values[:, list(dimnames(flags)[1]).index(name)]]
            for flags in (assay.features, assay.cells)
        )
        parts.append(_cells_by_genes(assay.layers[name], genes, cells, source))
    if len(parts) == 1:
        return parts[0]
    joined = ad.concat(parts, join="outer")
    cells, genes = (index(dimnames(flags)[0]) for flags in (assay.cells, assay.features))
    return joined[cells[cells.isin(joined.obs_names)], genes[genes.isin(joined.var_names)]].copy()


def _from_seurat(held: Any, slot: str | None, source: str, leave_out: LeaveOut) -> ad.AnnData:
    assays = members(held.assays)
    key = next(n for n in (slot, *RNA_ASSAYS, str(getattr(held, "active.assay")[0])) if n in assays)
    assay, layers = assays[key], dict[str, list[str]]()
    is_old = not hasattr(assay, "layers")
    stored = {"counts": assay.counts, "data": assay.data} if is_old else members(assay.layers)
    for name, layer in stored.items():
        if not (is_matrix(layer) and 0 in shape(layer)):
            kind = name.partition(".")[0]
            is_split = kind in USUAL_LAYERS and kind not in stored
            layers.setdefault(kind if is_split else name, []).append(name)
    chosen = _chosen(layers, None if slot == key else slot, source)
    adata = _seurat_layer(assay, layers.pop(chosen), source)
    others = [f"assays/{name}" for name in assays if name != key]
    for item in others + [f"layers/{name}" for name in layers]:
        leave_out(item, f"the {chosen} of {key} are used")
    table = cell_table(held)
    adata.obs = table if table.index.equals(adata.obs_names) else table.loc[adata.obs_names]
    for cell in table.index.difference(adata.obs_names):
        leave_out(f"cell {cell}", f"it has no {chosen} in {key}")
    for name, reduction in members(getattr(held, "reductions", None)).items():
        points = getattr(reduction, "cell.embeddings")
        rows = index(dimnames(points)[0]).get_indexer(adata.obs_names)
        if rows.min() >= 0:
            adata.obsm[f"X_{name}"] = np.asarray(points)[rows]
    return adata


def _from_experiment(held: Any, slot: str | None, source: str, leave_out: LeaveOut) -> ad.AnnData:
    assays, ranges = _assays(held), getattr(held, "rowRanges", None)
    chosen = _chosen(assays, slot, source)
    matrix, obs = assays.pop(chosen), cell_table(held)
    holders = (held, getattr(ranges, "partitioning", None), getattr(ranges, "ranges", None))
    named = [_names(getattr(each, "NAMES", None)) for each in holders] + dimnames(matrix)[:1]
    genes = next((names for names in named if names is not None), None)
    if genes is None:
        raise InputError(f"{source}: its genes have no names. In R, set its rownames().")
    adata = _cells_by_genes(matrix, genes, obs.index, source)
    tables = (members(getattr(each, "elementMetadata", None)) for each in (held, ranges))
    adata.obs, adata.var = obs, _frame({k: v for table in tables for k, v in table.items()}, genes)
    inner = members(getattr(held, "int_colData", None))
    for name, points in members(inner.get("reducedDims")).items():
        if is_matrix(points):
            adata.obsm[f"X_{name.lower()}"] = values(points).toarray()
    others = [f"altExps/{name}" for name in members(inner.get("altExps"))]
    for item in [f"assays/{name}" for name in assays] + others:
        leave_out(item, f"its {chosen} are used")
    return adata


def read(held: Any, slot: str | None, source: str, leave_out: LeaveOut) -> ad.AnnData:
    """The RNA counts, or the layer or assay `slot`, with the cells' columns and embeddings."""
    return (_from_seurat if _is_seurat(held) else _from_experiment)(held, slot, source, leave_out)
