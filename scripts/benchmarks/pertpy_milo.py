"""pertpy's Milo, for compare_claims.py, on the embedding of each h5ad file that is named on stdin.

It answers with the cells that lie in a neighbourhood that passes, and its CPU seconds.
"""

import json
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

import anndata as ad
import numpy as np
import pertpy
import scanpy

FDR, NEIGHBOURS = 0.05, 40


def flagged(cells: ad.AnnData) -> np.ndarray:
    milo, obs = pertpy.tl.Milo(), cells.obs
    obs["sample"] = obs["donor"].astype(str) + obs["condition"].astype(str)
    paired, both = obs["sample"].nunique() > obs["donor"].nunique(), milo.load(cells)
    scanpy.pp.neighbors(both["rna"], NEIGHBOURS, use_rep="X_sida_plus", transformer="sklearn")
    milo.make_nhoods(both["rna"], prop=0.1)
    both = milo.count_nhoods(both, sample_col="sample")
    with patch("pydeseq2.utils.get_num_processes", return_value=1):  # so that all time is counted
        milo.da_nhoods(both, "~donor+condition" if paired else "~condition", solver="pydeseq2")
    return both["rna"].obsm["nhoods"] @ (both["milo"].var["SpatialFDR"] < FDR).to_numpy() > 0


if __name__ == "__main__":
    for line in sys.stdin:
        start = time.process_time()
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            found = flagged(ad.read_h5ad(line.strip()))
        print(json.dumps([found.tolist(), time.process_time() - start]), flush=True)
