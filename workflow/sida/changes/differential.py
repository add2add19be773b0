"""Differential expression within each type, by PyDESeq2 (Muzellec et al. 2023) on pseudobulks."""

import warnings

import numpy as np
import pandas as pd
from anndata import AnnData
from pydeseq2.dds import DeseqDataSet
from pydeseq2.default_inference import DefaultInference
from pydeseq2.ds import DeseqStats
from scipy import stats

from sida.changes.comparisons import FDR, FEWEST_CELLS, comparisons
from sida.core.design import Design

LEAST_COUNT = 10
"""A gene is tested if as many samples as the smallest condition has reach this count."""
FEWEST_GENES = 20
NO_COUNTS = "its values are not counts. Give the data sets' raw counts"
COLUMNS = {
    "baseMean": "mean_count",
    "log2FoldChange": "log2_fold_change",
    "lfcSE": "standard_error",
}


def _fit(counts: pd.DataFrame, model: np.ndarray, threads: int) -> DeseqDataSet:
    """`model` has an intercept first."""
    fitted = DeseqDataSet(
        counts=counts,
        metadata=pd.DataFrame(index=counts.index),
        design=pd.DataFrame(model, counts.index).rename(columns=str),
        size_factors_fit_type="ratio" if (counts > 0).all().any() else "poscounts",
        refit_cooks=False,
        inference=DefaultInference(n_cpus=threads),
        quiet=True,
    )
    fitted.deseq2()
    return fitted


def _test(fitted: DeseqDataSet, contrast: np.ndarray, freedom: int) -> pd.DataFrame:
    """DESeq2's Wald statistic against Student's t, as the normal tail finds genes in false splits.

    As in limma, the prior of the dispersions adds about 2 / its variance degrees of freedom.
    """
    tests = DeseqStats(
        fitted, contrast, inference=fitted.inference, independent_filter=False, quiet=True
    )
    tests.summary()
    found, freedom = tests.results_df, freedom + 2 / fitted.uns["prior_disp_var"]
    table = found[list(COLUMNS)].rename(columns=COLUMNS)
    judged = found["pvalue"].notna()  # not where one outlying sample decides
    table["p_value"] = np.where(judged, 2 * stats.t.sf(found["stat"].abs(), freedom), np.nan)
    table.loc[judged, "adjusted_p_value"] = stats.false_discovery_control(table["p_value"][judged])
    return table.sort_values("p_value", kind="stable").rename_axis("gene").reset_index()


def of_type(
    bulk: AnnData, design: Design, baseline: int, threads: int = 1
) -> tuple[list[dict[str, object]], list[pd.DataFrame]]:
    """From one type's pseudobulks: a row for each comparison, and the genes of those tested."""
    sizeable = bulk[bulk.obs["cells"] >= FEWEST_CELLS]
    bulk = sizeable[sizeable.obs["counts"]]
    samples = np.searchsorted(design.names, bulk.obs["sample"].to_numpy(dtype=str))
    rows = dict(comparisons(design, baseline, samples))
    if len(bulk) < len(sizeable):
        for row in rows.values():
            row["reason"] = row["reason"] and NO_COUNTS
    if not (tested := [level for level, row in rows.items() if not row["reason"]]):
        return [*rows.values()], []
    used = np.isin(design.conditions[samples], [baseline, *tested])
    counts, samples = bulk[used].to_df(), samples[used]
    levels, sizes = np.unique(design.conditions[samples], return_counts=True)
    counts = counts.loc[:, (counts >= LEAST_COUNT).sum() >= sizes.min()]
    if counts.shape[1] < FEWEST_GENES:
        few = {"reason": f"fewer than {FEWEST_GENES} genes have enough counts"}
        return [row | few if level in tested else row for level, row in rows.items()], []
    model, adjusted = design.matrix(samples)
    model[:, len(levels) :] *= len(model) ** 0.5
    model = np.c_[np.ones(len(model)), np.delete(model, np.searchsorted(levels, baseline), axis=1)]
    genes = []
    with warnings.catch_warnings(action="ignore"):  # of trends that fall back on their mean
        fitted = _fit(counts, model, threads)
        for at, level in enumerate(tested, start=1):
            found = _test(fitted, np.eye(model.shape[1])[at], len(model) - model.shape[1])
            changes = found["log2_fold_change"][found["adjusted_p_value"] < FDR]
            counted = {"genes_up": (changes > 0).sum(), "genes_down": (changes < 0).sum()}
            rows[level] |= {
                "adjusted_for": ", ".join(adjusted),
                "genes_tested": len(found),
            } | counted
            genes.append(
                found.assign(**{key: rows[level][key] for key in ("condition", "baseline")})
            )
    return [*rows.values()], genes
