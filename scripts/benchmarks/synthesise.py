"""Make a large synthetic data set by resampling and thinning real cells, with batch effects.

Each batch has its own mix of types, and its own chance of keeping a count of each gene.
Half of the `label` column is hidden; `cell_type` has every label.
"""

import argparse
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd

from sida.core.files import atomic

GENES = 15_000
KEPT_SHARE = 0.4
MIX_EFFECT = 0.5  # a standard deviation, on the log scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an h5ad file of counts, with obs['cell_type']")
    parser.add_argument("cells", type=int)
    parser.add_argument("batches", type=int)
    parser.add_argument("effect", type=float, help="the standard deviation of the log chances")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    real, rng = ad.read_h5ad(arguments.source), np.random.default_rng(0)
    real = real[:, np.sort(np.argsort(-real.X.getnnz(axis=0), kind="stable")[:GENES])].copy()
    counts, types = real.X.tocsr().astype(np.int32), real.obs["cell_type"].astype("category").array

    drawn = []
    for batch in np.array_split(np.arange(arguments.cells), arguments.batches):
        weights = rng.lognormal(0, MIX_EFFECT, len(types.categories))[types.codes]
        drawn.append(rng.choice(len(real), len(batch), p=weights / weights.sum()))
    names = [f"batch{number}" for number in range(arguments.batches)]
    batches = np.repeat(np.arange(arguments.batches), list(map(len, drawn)))
    obs = pd.DataFrame(
        {
            "batch": pd.Categorical.from_codes(batches, names),
            "cell_type": types[np.concatenate(drawn)],
        }
    ).rename(index="cell{}".format)
    obs["label"] = obs["cell_type"].mask(rng.random(len(obs)) < 0.5)

    with atomic(arguments.output) as scratch:
        ad.AnnData(obs=obs, var=real.var[[]]).write_h5ad(scratch)
        with h5py.File(scratch, "a") as file:
            for rows in drawn:
                factors = rng.lognormal(0, arguments.effect, real.n_vars)
                chances = np.minimum(KEPT_SHARE * factors, 1)
                block = counts[rows]
                block.data = rng.binomial(block.data, chances[block.indices]).astype(np.float32)
                block.eliminate_zeros()
                if "X" in file:
                    ad.io.sparse_dataset(file["X"]).append(block)
                else:
                    ad.io.write_elem(file, "X", block)
            print(f"{len(obs):,} synthetic cells, {len(file['X/data']):,} non-zero values")


if __name__ == "__main__":
    main()
