"""Harmony (Korsunsky et al. 2019), through harmonypy."""

import harmonypy
import numpy as np
import pandas as pd

from sida.core.fit import Run

CELLS_PER_CLUSTER = 30


def run_harmony(pcs: np.ndarray, batch_codes: np.ndarray, run: Run, theta: float) -> np.ndarray:
    if len(np.unique(batch_codes)) < 2:
        return pcs
    fitted = harmonypy.run_harmony(
        pcs.astype(np.float64),
        pd.DataFrame({"batch": batch_codes.astype(str)}),
        "batch",
        theta=theta,
        nclust=int(np.clip(round(len(pcs) / CELLS_PER_CLUSTER), 2, 100)),
        random_state=run.seed,
        ncores=run.threads,
        verbose=False,
    )
    return np.asarray(fitted.Z_corr)  # cells × components; scanpy's wrapper wrongly transposes it
