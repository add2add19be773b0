"""A made-up case-control study, in which what the treatment does is known."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

GENES = 300
RAISED = [f"G{number}" for number in range(20)]


def make_study(
    donors=6, paired=True, effect=2.0, levels=("ctrl", "drug"), cells=120, tech=0.0, seed=0
):
    """Four types. The last condition raises `RAISED` in type0 and type1, and in no other."""
    rng = np.random.default_rng(seed)
    samples = [
        (f"d{donor}" if paired else f"d{donor}{level}", level, f"t{donor % 2}")
        for donor in range(donors)
        for level in levels
    ]
    obs = pd.DataFrame(samples, columns=["donor", "condition", "tech"])
    obs["sample"] = obs["donor"] + "_" + obs["condition"]
    obs = obs.loc[obs.index.repeat(cells)].reset_index(drop=True).rename(index="c{}".format)
    obs["cell_type"] = [f"type{number}" for number in rng.integers(4, size=len(obs))]
    log_rate = rng.normal(0.3, 0.5, GENES)
    for column, spread in {"cell_type": 0.8, "donor": 0.15, "sample": 0.08, "tech": tech}.items():
        codes, names = pd.factorize(obs[column], sort=True)
        log_rate = log_rate + rng.normal(0, spread, (len(names), GENES))[codes]
    responds = (obs["condition"] == levels[-1]) & obs["cell_type"].isin(["type0", "type1"])
    log_rate[responds, : len(RAISED)] += effect
    counts = sparse.csr_matrix(rng.poisson(np.exp(log_rate)).astype(np.float32))
    return ad.AnnData(counts, obs, pd.DataFrame(index=[f"G{number}" for number in range(GENES)]))


def apart(adata, column, rows, key="X_sida_plus", other="sample"):
    """Neighbours in other samples that share `column`, above chance: 0 if mixed, 1 if apart."""
    part = adata[rows]
    points, values, samples = part.obsm[key], *(part.obs[c].to_numpy(str) for c in (column, other))
    distances = np.square(points).sum(axis=1) - 2 * points @ points.T
    outside = samples[:, None] != samples
    nearest = np.argsort(np.where(outside, distances, np.inf), axis=1)[:, :10]
    chance = ((values[:, None] == values) & outside).sum() / outside.sum()
    return ((values[nearest] == values[:, None]).mean() - chance) / (1 - chance)
