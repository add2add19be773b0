"""Differential expression in pseudobulks, on PyDESeq2's model (Muzellec et al. 2023)."""

import warnings

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet

from sida.changes.regression import Vectorised, f_test

LEAST_COUNT = 10
FEWEST_GENES = 20
MOST_PRIOR_FREEDOM = 6
"""Some genes vary between donors far more than a log-normal prior of dispersions allows."""
FEWEST_RESIDUALS = 3
"""With fewer degrees of freedom, the dispersions' spread is all noise, and says nothing of that."""


def expressed(counts: pd.DataFrame, samples: int) -> pd.DataFrame:
    """The genes with `LEAST_COUNT` in so many samples, once all are scaled to the median depth."""
    depths = counts.sum(axis=1)
    scaled = counts.mul(depths.median() / depths, axis=0)
    return counts.loc[:, (scaled >= LEAST_COUNT).sum() >= samples]


def _tested(counts: pd.DataFrame, model: np.ndarray) -> pd.DataFrame:
    """DESeq2's Wald test misses a gene whose count falls to zero, and its normal tail finds genes
    in false splits, so an F test is taken. As in limma, the prior of the dispersions adds about
    2 / its variance degrees of freedom.
    """
    fit = DeseqDataSet(
        counts=counts,
        metadata=pd.DataFrame(index=counts.index),
        design=pd.DataFrame(model, counts.index).rename(columns=str),
        size_factors_fit_type="ratio" if (counts > 0).all().any() else "poscounts",
        refit_cooks=False,
        inference=Vectorised(n_cpus=1),
        quiet=True,
    )
    fit.deseq2()
    sizes, dispersions = fit.obs["size_factors"].to_numpy(), fit.var["dispersions"].to_numpy()
    known = len(model) - model.shape[1] >= FEWEST_RESIDUALS
    prior = min(2 / fit.uns["prior_disp_var"] if known else np.inf, MOST_PRIOR_FREEDOM)
    table = f_test(fit.X, sizes, model, dispersions, fit.min_mu, prior)
    table.loc[np.asarray(fit.cooks_outlier()), "p_value"] = np.nan
    return table.assign(gene=counts.columns, mean_count=fit.layers["normed_counts"].mean(axis=0))


def genes(counts: pd.DataFrame, model: np.ndarray) -> tuple[pd.DataFrame, list[str]]:
    """Test the second column of `model`. Also gives the warnings.

    A gene that one outlying sample decides has no p value.
    """
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = _tested(counts, model)
    said = [w.message for w in caught if issubclass(w.category, UserWarning | RuntimeWarning)]
    return table, list(dict.fromkeys(f"PyDESeq2: {each}" for each in said))
