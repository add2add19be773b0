#!/usr/bin/env python3
"""Write resources/demo/celltypist.csv: CellTypist's labels of three donors of the demo.

Its model is trained on the remaining human donor, human1. CellTypist 1.7.1 cannot train
with newer scikit-learn, so run this in an env of its own:

    pip install . celltypist==1.7.1 "scikit-learn<1.8"
"""

from pathlib import Path

import celltypist
import scanpy as sc

import sida
from sida.core.files import write_text

TARGET = Path(__file__).parents[1] / "resources/demo/celltypist.csv"

if __name__ == "__main__":
    cells = sida.datasets.pancreas()
    sc.pp.normalize_total(cells, target_sum=10_000)
    sc.pp.log1p(cells)
    first = cells.obs["batch"] == "human1"
    model = celltypist.train(cells[first].copy(), "cell_type", random_state=0)
    found = celltypist.annotate(cells[~first].copy(), model, majority_voting=True).to_adata().obs
    columns = ["predicted_labels", "majority_voting", "conf_score"]
    write_text(TARGET, found[columns].to_csv(float_format="%.3f"))
