"""What a method is given: expression, batches, and only the labels that it may see."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sida import preprocess

UNLABELLED = ""


@dataclass(eq=False)
class Expression:
    """The label-free side of a set of cells. Each view of it is computed once, when first used."""

    values: sparse.csr_matrix
    """Cells × genes on a linear scale: counts, or per-million values."""
    genes: np.ndarray
    batches: np.ndarray
    """Each cell's batch, as text."""
    gene_ids: np.ndarray | None = None
    """A stable id for each gene ("" for none), where the input has them."""

    @cached_property
    def batch_names(self) -> np.ndarray:
        return np.unique(self.batches)

    @cached_property
    def batch_codes(self) -> np.ndarray:
        return np.searchsorted(self.batch_names, self.batches)

    @cached_property
    def logged(self) -> sparse.csr_matrix:
        """ln(1 + counts per 10,000), on all genes."""
        return preprocess.log_normalise(self.values)

    @cached_property
    def variable(self) -> np.ndarray:
        """Columns of the variable genes."""
        return preprocess.dispersed_genes(self.values, self.batch_codes)

    @cached_property
    def logged_variable(self) -> sparse.csr_matrix:
        return preprocess.log_normalise(self.values, self.variable)

    @cached_property
    def pcs(self) -> np.ndarray:
        """Up to 50 joint components of the unscaled variable genes."""
        return preprocess.principal_components(self.logged_variable)

    @cached_property
    def batch_pcs(self) -> np.ndarray:
        return preprocess.batch_components(self.values, self.batch_codes)


@dataclass(frozen=True, eq=False)
class Cells:
    """Expression with labels, as text; `UNLABELLED` marks a cell without one."""

    expression: Expression
    labels: np.ndarray
    parents: Mapping[str, str] = field(default_factory=dict)
    """The next coarser type of each type that has one, where the user has said so."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def types(self) -> np.ndarray:
        return np.unique(self.labels[self.labels != UNLABELLED])

    @cached_property
    def label_codes(self) -> np.ndarray:
        """Each cell's position in `types`, or -1."""
        return np.where(self.labels == UNLABELLED, -1, np.searchsorted(self.types, self.labels))

    def with_labels(self, labels: np.ndarray) -> Cells:
        """The same cells under other labels, sharing all that was computed from expression."""
        return replace(self, labels=labels)

    def without_labels(self) -> Cells:
        return Cells(self.expression, np.full(len(self), UNLABELLED))

    def subset(self, rows: np.ndarray) -> Cells:
        """These rows alone. Genes and components are chosen anew, so other rows leave no trace."""
        whole = self.expression
        part = Expression(whole.values[rows], whole.genes, whole.batches[rows], whole.gene_ids)
        return Cells(part, self.labels[rows], self.parents)
