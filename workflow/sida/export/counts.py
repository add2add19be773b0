"""An atlas's raw counts under Ensembl ids, without the cells that CELLxGENE would refuse."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core import blocks
from sida.core.cells import STATED
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.ledger import Kind
from sida.core.measured import MEASURED
from sida.core.messages import counted, listed
from sida.export.tables import gencode_ids
from sida.harmonise.gene_tables import species_of
from sida.harmonise.genes import name_genes, take_genes
from sida.harmonise.values import counts_slot, linear_values, slot_genes


class Counts(NamedTuple):
    matrix: blocks.Matrix
    rows: np.ndarray
    """Those of the atlas that it has."""
    var: pd.DataFrame
    varm: dict[str, pd.DataFrame]
    species: str


def _leave_out(found: Findings, kind: Kind, names: pd.Index, reason: str) -> None:
    for name in names:
        found.ledger.add("", kind, "dropped", name, reason=reason)
    if len(names):
        found.warnings.append(
            f"Left out {counted(len(names), kind)} ({listed(names, 3)}): {reason}."
        )


def _whole(block: sparse.csr_matrix) -> sparse.csr_matrix:
    (rounded := block.rint()).eliminate_zeros()
    return rounded


def _survey(block: sparse.csr_matrix) -> np.ndarray:
    """Whether each cell has fractions, and two sums that only an identical cell shares."""
    weights = np.random.default_rng(0).random((block.shape[1], 2))
    return np.c_[(block != (whole := _whole(block))).getnnz(axis=1) > 0, whole @ weights]


def raw_counts(
    adata: AnnData, rows: np.ndarray, source: str, given: Mapping[str, str], found: Findings
) -> Counts:
    """They are read by blocks: once here, and again when they are written."""
    slot, declared = given.get("layer") or counts_slot(adata, source, found), given.get("values")
    matrix, kind, _ = linear_values(adata, source, slot, declared or "auto")
    var = slot_genes(adata, slot)
    joined = slot != "raw" and MEASURED in adata.varm and "dataset" in adata.obs
    id_column = "gene_id" if joined and "gene_id" in var else None  # which few genes may have
    genes = name_genes(var, source, Findings(), given.get("gene_column"), id_column)
    if not (species := species_of(genes.symbols) or species_of(genes.ids)):
        raise InputError(
            f"{source}: its genes ({listed(var.index, 3)}) are not human or mouse ones. If a "
            "column has their symbols, name it with --gene-column."
        )
    keys = pd.Series(gencode_ids(genes, species), var.index, dtype=object)
    _leave_out(found, "gene", var.index[keys == ""], "no id in CELLxGENE's release of GENCODE")
    for name, stable in keys[keys.duplicated(keep=False) & (keys != "")].items():
        found.ledger.add("", "gene", "merged", name, stable, reason="summed, as they have one id")
    ids, obs = keys[keys != ""].drop_duplicates(), adata.obs.iloc[rows]
    matrix = take_genes(blocks.by_rows(matrix), keys.tolist(), ids.tolist())
    surveyed = blocks.by_row(blocks.sorted_rows(matrix, rows), _survey)
    uncounted, fix = (surveyed[:, 0] > 0) | (kind != "counts"), "name them with --layer"
    if joined:
        stated = json.loads(adata.uns.get(STATED, "{}")).get("uncounted", [])
        uncounted = (surveyed[:, 0] > 0) | obs["dataset"].isin(stated)
        names = "|".join(obs["dataset"][uncounted].unique())
        fix = f"leave those data sets out with --keep 'dataset!={names}'"
    if uncounted.any() and declared != "counts":
        found.errors.append(
            f"{source}: CELLxGENE needs raw counts, and {counted(int(uncounted.sum()), 'cell')} "
            f"hold other values. Add their counts, or {fix}. If they are estimated counts, "
            "--values counts rounds them."
        )
    empty, repeated = surveyed[:, 1] == 0, pd.DataFrame(surveyed).duplicated().to_numpy()
    _leave_out(found, "cell", obs.index[empty], "no counts in the genes that are written")
    _leave_out(found, "cell", obs.index[repeated & ~empty], "the same counts as an earlier cell")
    rows, var = rows[~(empty | repeated)], pd.DataFrame({"author_gene": ids.index}, ids.to_numpy())
    varm = {}
    if joined:
        varm[MEASURED] = adata.varm[MEASURED].groupby(keys.to_numpy()).any().loc[var.index]
    matrix = blocks.lazily(blocks.sorted_rows(matrix, rows), _whole, len(ids))
    return Counts(matrix, rows, var, varm, species)
