"""What a method is given: expression, batches, and only the labels that it may see."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from sida import preprocess
from sida.core import blocks
from sida.core.columns import categorical, combined, determines, recode, strings
from sida.core.covariates import COVARIATE, TREND
from sida.core.design import Design
from sida.core.measured import AllGenes, Measured, measured

if TYPE_CHECKING:
    from anndata import AnnData

UNLABELLED = ""
NO_CONDITION = "(none)"
PCA_CELLS = 50_000
STATED = "sida_design"
"""The key in `uns` of `baseline`, `uncounted`, `tissue` and `terms`, as JSON."""
LOCKED = "locked"
"""The key in `obsm` of whether each cell's label is locked, if the label table can lock any."""
FACTOR = "batch: "
"""Where several batch columns make up `batch`, each is kept under this prefix."""
DESIGN_COLUMNS = f"^(dataset$|batch$|condition$|sample$|study$|{FACTOR}|{COVARIATE}|{TREND})"
"""The harmonised columns that a method may see. Any other column, whatever its name, may be an
annotation or a clustering that gives a hidden label away."""


def batch_columns(obs: pd.DataFrame) -> pd.DataFrame:
    """The declared batch columns, under the user's names where there are several."""
    several = obs.filter(regex=f"^{FACTOR}").rename(columns=lambda name: name.removeprefix(FACTOR))
    return several if several.shape[1] else obs[["batch"]]


def design_of(obs: pd.DataFrame, baseline: str | None = None) -> Design | None:
    """None with fewer than two conditions. Data sets and studies are adjusted for, as batches are.

    Unless `sample` is declared, a lone batch column is the replicate. That is in doubt if several
    data sets of one condition each hold several batches, which may then be one donor's lanes.
    """
    if "condition" not in obs or len(levels := set(obs["condition"].unique()) - {""}) < 2:
        return None
    conditions, factors = obs["condition"], batch_columns(obs)
    known, replicate = obs[conditions != ""], None
    if "sample" in obs:
        factors = factors.assign(sample=obs["sample"])
        replicate = None if (known["sample"] == "").any() else "sample"
    elif factors.shape[1] == 1:
        replicate = factors.columns[0]
        if "dataset" in obs and known["dataset"].nunique() > len(levels):
            sets, batches, own = (known[key].array for key in ("dataset", "batch", "condition"))
            replicate = None if determines(sets, own) > determines(sets, batches) else replicate
    study = None
    for key, name in {"dataset": "data set", "study": "study"}.items():
        if key in obs and not (study and obs[key].equals(factors[study])):
            factors, study = factors.assign(**{name: obs[key]}), name
    if study == "study":  # donor 1 or lane 1 of one study is not that of another
        own = factors.columns.difference(["sample", "data set", study])
        factors = factors.assign(**{n: combined([factors[n].array, obs[study].array]) for n in own})
    return Design.of(factors, conditions, replicate, study, baseline, obs)


def _coded(values: pd.Categorical) -> tuple[np.ndarray, np.ndarray]:
    """The sorted names in use, and each cell's position in them, or -1 for an empty one."""
    values = categorical(values.categories, values.codes)
    empty = int(UNLABELLED in values.categories)
    return np.array(values.categories.tolist()[empty:], dtype=str), values.codes.astype(int) - empty


def _scores(fitted: Any, columns: np.ndarray, block: sparse.csr_matrix) -> np.ndarray:
    return fitted.transform(preprocess.log_normalise(block, columns)).astype(np.float32)


@dataclass(eq=False)
class Expression:
    """The label-free side of a set of cells. Each view of it is computed once, when first used."""

    matrix: blocks.Matrix
    """Cells × genes on a linear scale: counts, or per-million values. It may still be on disk."""
    genes: np.ndarray
    batches: np.ndarray
    """Each cell's batch, as text."""
    gene_ids: np.ndarray | None = None
    """A stable id for each gene ("" for none), where the input has them."""
    obs: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each cell, indexed by its id, with `DESIGN_COLUMNS` alone. By default, `batch`."""

    wide: Expression | None = None
    """Where some data sets have few genes: all that the others share, and empty rows for those."""
    baseline: str | None = None
    """The condition that the others are compared with, where it is declared or evident."""
    uncounted: frozenset[str] = frozenset()
    """The data sets whose values are not counts."""
    union: AllGenes | None = None
    """Where the data sets measured different genes."""

    def __post_init__(self) -> None:
        obs = self.obs if len(self.obs) else pd.DataFrame({"batch": pd.Categorical(self.batches)})
        self.obs = obs.filter(regex=DESIGN_COLUMNS)

    @cached_property
    def values(self) -> sparse.csr_matrix:
        """All of `matrix`, in memory."""
        return blocks.in_memory(self.matrix)

    def take(self, rows: np.ndarray) -> sparse.csr_matrix:
        return blocks.take(vars(self).get("values", self.matrix), rows)

    def subset(self, rows: np.ndarray) -> Expression:
        own = {"matrix": self.take(rows), "batches": self.batches[rows], "obs": self.obs.iloc[rows]}
        union = self.union and self.union.at(rows)
        return replace(self, **own, wide=self.wide and self.wide.subset(rows), union=union)

    def sample(self, rows: np.ndarray) -> Expression:
        """Sorted rows that stand for all: they keep the variable genes, and may stay on disk."""
        matrix = blocks.sorted_rows(self.matrix, rows)
        own = {"matrix": matrix, "batches": self.batches[rows], "obs": self.obs.iloc[rows]}
        part = replace(self, **own, wide=None, union=self.union and self.union.at(rows))
        vars(part)["variable"] = self.variable
        return part

    @cached_property
    def all_genes(self) -> Expression:
        """The same cells on every gene of any data set. Mask its zeros by `measured`."""
        if not (union := self.union):
            return self
        genes = union.table.index.to_numpy(dtype=str)
        return replace(self, matrix=union.values, genes=genes, gene_ids=union.ids, wide=None)

    @cached_property
    def measured(self) -> Measured:
        return measured(self.matrix, self.genes, self.obs, self.union.table if self.union else None)

    @property
    def widest(self) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        """The values, genes and batches, with the most genes that all of these cells have."""
        own = self.wide if self.wide and np.diff(self.wide.values.indptr).all() else self
        return own.values, own.genes, own.batches

    @cached_property
    def batch_names(self) -> np.ndarray:
        return np.unique(self.batches)

    @cached_property
    def batch_codes(self) -> np.ndarray:
        return np.searchsorted(self.batch_names, self.batches)

    @cached_property
    def factors(self) -> pd.DataFrame:
        return batch_columns(self.obs)

    @cached_property
    def design(self) -> Design | None:
        return design_of(self.obs, self.baseline)

    @cached_property
    def embedding_design(self) -> Design | None:
        """`design`, with a condition for every cell. Those that have none are aligned with the
        baseline, but are no samples of it. Without a baseline, they are a condition of their own.
        """
        if not (design := self.design) or design.codes.min() >= 0:
            return design
        if design.baseline is None:
            own = recode(self.obs["condition"].array, {"": NO_CONDITION})
            return design_of(self.obs.assign(condition=own))
        filled = np.where(design.codes < 0, design.baseline, design.cell_conditions)
        return replace(design, cell_conditions=filled)

    @cached_property
    def logged(self) -> sparse.csr_matrix:
        """ln(1 + counts per 10,000), on all genes."""
        return preprocess.log_normalise(self.values)

    @cached_property
    def variable(self) -> np.ndarray:
        """Columns of the variable genes."""
        rows = preprocess.voting_rows(self.batch_codes)
        voters = self.values if len(rows) == len(self.batches) else self.take(rows)
        return preprocess.dispersed_genes(voters, self.batch_codes[rows])

    @cached_property
    def logged_variable(self) -> sparse.csr_matrix:
        logged = partial(preprocess.log_normalise, columns=self.variable)
        return blocks.stacked([part for _, part in blocks.over(self.matrix, logged)])

    @cached_property
    def pcs(self) -> np.ndarray:
        """Up to 50 joint components of the unscaled variable genes, fitted on `PCA_CELLS`."""
        if (count := len(self.batches)) <= PCA_CELLS:
            return preprocess.principal_components(self.logged_variable)
        rows = np.sort(np.random.default_rng(0).permutation(count)[:PCA_CELLS])
        fitted = preprocess.fitted_pca(self.sample(rows).logged_variable)
        return blocks.by_row(self.matrix, partial(_scores, fitted, self.variable))

    @cached_property
    def batch_pcs(self) -> np.ndarray:
        return preprocess.batch_components(self.values, self.batch_codes)

    @cached_property
    def shared_pcs(self) -> np.ndarray:
        """As `batch_pcs`, with all cells taken for one batch."""
        return preprocess.batch_components(self.values, np.zeros_like(self.batch_codes))


@dataclass(frozen=True, eq=False)
class Cells:
    """Expression with labels, as text; `UNLABELLED` marks a cell without one."""

    expression: Expression
    labels: np.ndarray
    parents: Mapping[str, str] = field(default_factory=dict)
    """The next coarser type of each type that has one, where the user has said so."""
    declared: frozenset[str] = frozenset()
    """The types that a label table names, and so holds to be different."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """The Cell Ontology id of each type that the label table gives one."""
    tissue: str | None = None
    locked: np.ndarray | None = None
    """Where the label table locks any: whether each cell's label is to stay as it is."""

    @classmethod
    def from_anndata(cls, harmonised: AnnData) -> Cells:
        """The cells of a harmonised AnnData, with each data set's own depth of labels."""
        obs, batches = harmonised.obs, harmonised.obs["batch"].array
        labels, texts = obs["cell_type"].array, strings(batches)
        stated = json.loads(harmonised.uns.get(STATED, "{}"))
        uncounted = frozenset(stated.get("uncounted", ()))
        if "study" not in obs and "dataset" in obs and obs["dataset"].nunique() > 1:
            obs = obs.assign(study=obs["dataset"])

        def of(slot: AnnData, wide: Expression | None) -> Expression:
            ids = slot.var["gene_id"].to_numpy(dtype=str) if "gene_id" in slot.var else None
            genes = slot.var.index.to_numpy(dtype=str)
            about = stated.get("baseline"), uncounted, AllGenes.of(harmonised)
            made = Expression(slot.X, genes, texts, ids, obs, wide, *about)
            vars(made).update(zip(("batch_names", "batch_codes"), _coded(batches), strict=True))
            return made

        expression = of(harmonised, None if harmonised.raw is None else of(harmonised.raw, None))
        parents = json.loads(harmonised.uns["parents"])
        declared = frozenset(json.loads(harmonised.uns["declared"]))
        terms, tissue = stated.get("terms", {}), stated.get("tissue")
        locked = harmonised.obsm[LOCKED][:, 0] if LOCKED in harmonised.obsm else None
        cells = cls(expression, strings(labels), parents, declared, terms, tissue, locked)
        vars(cells).update(zip(("types", "label_codes"), _coded(labels), strict=True))
        return cells

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def obs(self) -> pd.DataFrame:
        """The cells' ids and design. It never holds a label."""
        return self.expression.obs

    @cached_property
    def types(self) -> np.ndarray:
        return np.unique(self.labels[self.labels != UNLABELLED])

    @cached_property
    def label_codes(self) -> np.ndarray:
        """Each cell's position in `types`, or -1."""
        return np.where(self.labels == UNLABELLED, -1, np.searchsorted(self.types, self.labels))

    @property
    def label_column(self) -> pd.Categorical:
        return categorical([*self.types.tolist(), UNLABELLED], self.label_codes)

    @cached_property
    def is_locked(self) -> np.ndarray:
        """A label that is withheld is not."""
        return (self.label_codes >= 0) & (False if self.locked is None else self.locked)

    def with_labels(self, labels: np.ndarray) -> Cells:
        """The same cells under other labels, sharing all that was computed from expression."""
        return replace(self, labels=labels)

    def without_labels(self) -> Cells:
        return Cells(self.expression, np.full(len(self), UNLABELLED), tissue=self.tissue)

    def subset(self, rows: np.ndarray) -> Cells:
        """These rows alone. Genes and components are chosen anew, so other rows leave no trace."""
        own, locked = self.expression.subset(rows), self.locked
        locked = None if locked is None else locked[rows]
        return replace(self, expression=own, labels=self.labels[rows], locked=locked)
