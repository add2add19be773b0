"""Which cells measured which genes. A matrix holds a zero for the others, which is no count."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core import blocks
from sida.core.columns import as_text, column, combined, constant, loaded
from sida.core.groups import sum_by_group

if TYPE_CHECKING:
    from anndata import AnnData

MEASURED = "measured"
"""The key in an atlas's `varm` of its table of genes × data sets."""
ALL_GENES = "sida_all_genes"
"""In a harmonised AnnData, `obsm` has the matrix under this key, and `uns` the ids and table."""


class AllGenes(NamedTuple):
    """A collection on every gene of any of its data sets."""

    matrix: blocks.Matrix
    ids: np.ndarray
    table: pd.DataFrame
    rows: np.ndarray
    """Those of `matrix` that are the cells at hand."""

    @classmethod
    def of(cls, harmonised: AnnData) -> AllGenes | None:
        if not (about := harmonised.uns.get(ALL_GENES)):
            return None
        matrix, ids = harmonised.obsm[ALL_GENES], np.asarray(about["ids"], dtype=str)
        return cls(matrix, ids, about[MEASURED], np.arange(harmonised.n_obs))

    def at(self, rows: np.ndarray) -> AllGenes:
        return self._replace(rows=self.rows[rows])

    @property
    def values(self) -> blocks.Matrix:
        """Still on disk, unless the cells are in another order."""
        if (np.diff(self.rows) <= 0).any():
            return blocks.take(self.matrix, self.rows)
        whole = len(self.rows) == self.matrix.shape[0]
        return self.matrix if whole else blocks.sorted_rows(self.matrix, self.rows)


class Measured(NamedTuple):
    table: pd.DataFrame
    """Genes × sources. A source is a data set, or a study within one."""
    codes: np.ndarray
    """Each cell's column."""

    def cells(
        self, groups: np.ndarray, count: int, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Groups × genes: the cells that measured each. A group of -1 is none."""
        width = self.table.shape[1]
        sizes = np.bincount(
            (groups + np.int64(1)) * width + self.codes, weights, (count + 1) * width
        )
        return sizes.reshape(-1, width)[1:] @ self.table.to_numpy(dtype=float).T

    def in_all(self, rows: np.ndarray) -> np.ndarray:
        """For each gene, whether all of these cells measured it."""
        return self.table.to_numpy()[:, np.unique(self.codes[rows])].all(axis=1)

    def of(self, gene: str) -> np.ndarray:
        """For each cell, whether it measured this gene."""
        return self.table.loc[[gene]].to_numpy().any(axis=0)[self.codes]


def _detected(count: int, block: sparse.csr_matrix, codes: np.ndarray) -> np.ndarray:
    return sum_by_group(sparse.csr_matrix(block != 0), codes, count).toarray()


def measured(
    matrix: blocks.Matrix, genes: np.ndarray, obs: pd.DataFrame, table: pd.DataFrame | None
) -> Measured:
    """By the `table` of the data sets, and by the zeros of each `study` that shares one.

    A file cannot tell a gene that a study lacked before an outer join from one that it never saw.
    Taking both for unmeasured loses little, where the reverse would invent differences.
    """
    datasets = as_text(obs["dataset"]) if "dataset" in obs else constant("", len(obs))
    sources = combined([datasets, as_text(obs["study"])]) if "study" in obs else datasets
    codes = sources.codes.astype(np.int32)
    holders = pd.Index(datasets[np.unique(codes, return_index=True)[1]], dtype=object)
    found = np.ones((len(genes), len(holders)), dtype=bool)
    if table is not None:
        found &= table.reindex(index=genes, columns=holders, fill_value=True).to_numpy()
    if (joined := holders.duplicated(keep=False)).any():
        seen = ~joined[:, None]
        for _, own in blocks.over(matrix, partial(_detected, len(holders)), codes):
            seen = seen | own
        found &= seen.T
    return Measured(pd.DataFrame(found, genes, sources.categories), codes)


def measured_in(adata: AnnData, study_key: str | None = None) -> Measured:
    """Of a user's object, or of an atlas that sida wrote. By default the studies are `study`."""
    table, obs = adata.varm.get(MEASURED), loaded(adata.obs)
    table = table.reset_index(drop=True) if isinstance(table, pd.DataFrame) else None
    design = obs.filter(["study"] if table is None else ["dataset", "study"])
    if study_key:
        design = design.assign(study=column(obs, study_key, "adata", "study"))
    found = measured(blocks.by_rows(adata.X), np.arange(adata.n_vars), design, table)
    return found._replace(table=found.table.set_axis(adata.var_names))
