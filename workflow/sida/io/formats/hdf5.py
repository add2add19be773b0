"""Cell Ranger's HDF5 matrices, loom and MuData."""

from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.errors import InputError
from sida.core.messages import listed, option
from sida.io.formats import LeaveOut
from sida.io.formats.anndata_stores import read_group

LOOM_GENES = ("Gene", "var_names", "gene_names", "gene_name", "Accession")
LOOM_CELLS = ("CellID", "obs_names", "cell_names", "cell_id", "Barcode")
RNA_NAMES = ("rna", "gex", "gene expression", "transcriptomics")
BLOCK_CELLS = 2_048


def read_10x(path: Path) -> ad.AnnData:
    """Before version 3, each genome has a matrix of its own. Their genes are set side by side."""
    import scanpy

    with h5py.File(path) as file:
        genomes = [] if "matrix" in file else list(file)
    if len(genomes) < 2:
        return scanpy.read_10x_h5(path, gex_only=False)
    parts = [scanpy.read_10x_h5(path, genome=genome, gex_only=False) for genome in genomes]
    return ad.concat(parts, axis="var", join="outer", label="genome", keys=genomes)


def _values(stored: h5py.Dataset) -> np.ndarray:
    return stored.asstr("utf-8")[:] if h5py.check_string_dtype(stored.dtype) else stored[:]


def _loom_axis(group: h5py.Group, names: tuple[str, ...], length: int) -> tuple[pd.DataFrame, dict]:
    arrays = {name: _values(stored) for name, stored in group.items()}
    key = next((name for name in names if name in arrays), None)
    index = pd.Index(map(str, arrays.pop(key) if key else range(length)), dtype=object)
    columns = {name: values for name, values in arrays.items() if values.ndim == 1}
    return pd.DataFrame(columns, index), {n: v for n, v in arrays.items() if n not in columns}


def _loom_matrix(stored: h5py.Dataset) -> sparse.csr_matrix:
    starts = range(0, max(1, stored.shape[1]), BLOCK_CELLS)
    return sparse.vstack(
        [sparse.csr_matrix(stored[:, at : at + BLOCK_CELLS].T) for at in starts], "csr"
    )


def read_loom(path: Path) -> ad.AnnData:
    with h5py.File(path) as file:
        matrix = _loom_matrix(file["matrix"])
        obs, obsm = _loom_axis(file["col_attrs"], LOOM_CELLS, matrix.shape[0])
        var, varm = _loom_axis(file["row_attrs"], LOOM_GENES, matrix.shape[1])
        layers = {name: _loom_matrix(stored) for name, stored in file.get("layers", {}).items()}
    return ad.AnnData(matrix, obs, var, obsm=obsm, varm=varm, layers=layers)


def read_h5mu(path: Path, source: str, slot: str | None, leave_out: LeaveOut) -> ad.AnnData:
    """The RNA modality, or that which `slot` names, with the columns that all modalities share."""
    with h5py.File(path) as file:
        names = list(file["mod"])
        rna = [name for name in names if name.casefold() in RNA_NAMES]
        chosen = [slot] if slot in names else rna or names
        if len(chosen) != 1:
            raise InputError(
                f"{source}: its modalities are {listed(names)}. Name that of RNA with "
                f"{option('layer')}."
            )
        adata = read_group(file["mod"][chosen[0]])
        shared = ad.io.read_elem(file["obs"]) if "obs" in file else adata.obs[[]]
    for name in set(names) - set(chosen):
        leave_out(f"mod/{name}", "another modality")
    if not shared.index.equals(adata.obs_names):
        shared = shared[~shared.index.duplicated()].reindex(adata.obs_names)
    for name in shared.columns.difference(adata.obs.columns, sort=False):
        if not name.startswith(f"{chosen[0]}:"):
            adata.obs[name] = shared[name].array
    if slot in names:
        adata.layers[slot] = adata.X
    return adata
