"""Harmony (Korsunsky et al. 2019), through harmonypy."""

import harmonypy
import numpy as np
import pandas as pd

from sida.core.fit import Run

CELLS_PER_CLUSTER = 30


def run_harmony(pcs: np.ndarray, factors: pd.DataFrame, run: Run, theta: float) -> np.ndarray:
    """`factors` has a column for each kind of batch."""
    codes = (np.unique(values.cat.codes, return_inverse=True)[1] for _, values in factors.items())
    columns = {f"batch{at}": each.astype(str) for at, each in enumerate(codes) if each.any()}
    if not columns:
        return pcs
    fitted = harmonypy.run_harmony(
        pcs.astype(np.float64),
        pd.DataFrame(columns),
        list(columns),
        theta=theta,
        nclust=int(np.clip(round(len(pcs) / CELLS_PER_CLUSTER), 2, 100)),
        random_state=run.seed,
        ncores=run.threads,
        verbose=False,
    )
    return np.asarray(fitted.Z_corr)  # cells × components; scanpy's wrapper wrongly transposes it
