"""An atlas in the CELLxGENE schema. What that has no place for is entered in the ledger."""

import json
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.core.additions import free_name
from sida.core.blocks import lazily
from sida.core.cells import STATED
from sida.core.columns import as_text, column, recode
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import counted
from sida.export.counts import raw_counts
from sida.export.metadata import described
from sida.io.annotate import rows_to_keep
from sida.io.writable import SLOTS
from sida.labels.terms import terms
from sida.preprocess import log_normalise

ORGANISMS = {"human": "NCBITaxon:9606", "mouse": "NCBITaxon:10090"}
RESERVED = re.compile(
    "(cell_type|assay|disease|sex|tissue|(self_reported_)?ethnicity|development_stage|organism"
    "|experimental_condition)(_ontology_term_id)?|tissue_type|suspension_type|donor_id|__.*"
    "|is_primary_data|observation_joinid|perturbation_types|genetic_perturbation_(id|strategy)"
)
"""The columns that the schema fills, or that CELLxGENE adds."""
EMBEDDING = re.compile(r"X_(?i:(?!spatial$)[a-z][\w.-]*)", re.ASCII)
NO_TYPES = dict.fromkeys(["", "CL:0000255", "CL:0000257"], "unknown")


def _types(obs: pd.DataFrame, label: str | None, source: str, found: Findings) -> pd.Categorical:
    if not label and "inferred_term" not in obs:
        raise InputError(
            f"{source}: sida has not labelled these cells. Name a column with --label."
        )
    labels = column(obs, label or "inferred_term", source, "label")
    types = recode(labels, terms(labels.categories)["term"].fillna("").replace(NO_TYPES).to_dict())
    if unknown := int((types == "unknown").sum()):
        found.warnings.append(
            f"The type of {counted(unknown, 'cell')} has no Cell Ontology term, and is written as "
            "unknown. To give it one, fill the label table's column `term`."
        )
    return types


def _plain(values: pd.Series) -> np.ndarray | pd.Categorical:
    """The schema wants one type in a column, and no category that is unused or boolean."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return values.to_numpy()
    return values.astype(float).to_numpy() if values.dtype.kind in "fiu" else as_text(values)


def _author_columns(obs: pd.DataFrame, found: Findings) -> dict[str, pd.Series]:
    columns = {}
    for name, values in obs.items():
        if RESERVED.fullmatch(new := str(name)):
            new = f"author_{new.lstrip('_')}"
            new = free_name(new, obs) if new in obs else new
            reason = "the schema reserves that name"
            found.ledger.add("", "slot", "renamed", f"obs/{name}", f"obs/{new}", reason=reason)
        columns[new] = values.array
    return columns


def cellxgene(adata: AnnData, source: str, given: Mapping[str, str], found: Findings) -> AnnData:
    """`given` has the command's options. One error lists all that is lacking."""
    rows = np.arange(adata.n_obs)
    if keep := given.get("keep"):
        rows = rows[rows_to_keep(adata.obs, keep, "", source, found)]
    matrix, rows, var, varm, species = raw_counts(adata, rows, source, given, found)
    obs, columns = adata.obs.iloc[rows], {}
    obsm = {
        key: points[rows]
        for key, points in adata.obsm.items()
        if EMBEDDING.fullmatch(key) and isinstance(points, np.ndarray) and points[0].size > 1
    }
    if not (layouts := [key for key, points in obsm.items() if points.shape[1] == 2]):
        found.errors.append(f"{source}: it has no layout. Run sida integrate with --umap.")
    translated = json.loads(adata.uns.get(STATED, "{}")).get("translated", [])
    species_columns = obs.filter(regex="(?i)^(species|organism(_ontology_term_id)?)$")
    if (
        obs.filter(["dataset"]).isin(translated).any(axis=None)
        or (species_columns.nunique() > 1).any()
    ):
        found.errors.append(f"{source}: not all its cells are {species}. Choose those with --keep.")
    if not (title := given.get("title", "").strip()):
        found.errors.append("Give the atlas a --title.")
    with found.collecting():
        columns["cell_type_ontology_term_id"] = _types(obs, given.get("label"), source, found)
    with found.collecting():
        columns |= described(obs, given, species, found)
    found.raise_errors()
    uns = {"title": title, "organism_ontology_term_id": ORGANISMS[species]}
    uns["default_embedding"] = "X_umap" if "X_umap" in layouts else layouts[0]
    table = pd.DataFrame(columns | _author_columns(obs, found))
    made = AnnData(
        lazily(matrix, log_normalise, len(var)),
        pd.DataFrame({name: _plain(values) for name, values in table.items()}, obs.index),
        var.assign(feature_is_filtered=False),
        uns,
        obsm=obsm,
        varm=varm,
        raw={"X": matrix, "var": var},
    )
    made.obs_names_make_unique()
    for old, new in zip(obs.index, made.obs_names, strict=True):
        if old != new:
            found.ledger.add("", "cell", "renamed", old, new, reason="ids must be unique")
    for slot in ("var", *SLOTS):
        for key in [key for key in getattr(adata, slot) if key and key not in getattr(made, slot)]:
            found.ledger.add("", "slot", "dropped", f"{slot}/{key}", reason="not exported")
    return made
