"""Make a large synthetic data set by resampling and thinning real cells, with batch effects.

Each batch has its own mix of types, and its own chance of keeping a count of each gene.
Half of the `label` column is hidden; `cell_type` has every label. `condition` has no effect.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from sida.core.files import atomic

GENES = 15_000
MIX_EFFECT = 0.5  # a standard deviation, on the log scale
SUBTYPE_GENES = 20


def _thinned(
    counts: sparse.csr_matrix, kept: float, effect: float, rows: np.ndarray, seed: int
) -> sparse.csr_matrix:
    rng, block = np.random.default_rng(seed), counts[rows]
    chances = np.minimum(kept * rng.lognormal(0, effect, counts.shape[1]), 1)
    block.data = np.minimum(rng.binomial(block.data, chances[block.indices]), 255).astype(np.uint8)
    block.eliminate_zeros()
    return block


def _with_subtypes(
    counts: sparse.csr_matrix, types: pd.Categorical, count: int, rng: np.random.Generator
) -> tuple[sparse.csr_matrix, pd.Categorical]:
    """Each type is cut at random, and each part gains counts in a few genes of its own."""
    parts = -(-count // len(types.categories))
    codes = types.codes.astype(int) * parts + rng.integers(parts, size=len(types))
    genes = rng.integers(counts.shape[1], size=(codes.max() + 1, SUBTYPE_GENES))[codes].ravel()
    places = np.repeat(np.arange(len(types)), SUBTYPE_GENES), genes
    added = sparse.csr_matrix((rng.poisson(5, len(genes)), places), counts.shape)
    return counts + added, pd.Categorical([f"type{code}" for code in codes])


def _resampled(
    types: pd.Categorical, cells: int, batches: int, rng: np.random.Generator
) -> list[np.ndarray]:
    drawn = []
    for batch in np.array_split(np.arange(cells), batches):
        weights = rng.lognormal(0, MIX_EFFECT, len(types.categories))[types.codes]
        drawn.append(rng.choice(len(types), len(batch), p=weights / weights.sum()))
    return drawn


def _copied(real: pd.Series, cells: int, batches: int) -> list[np.ndarray]:
    """Each batch is whole copies of one real batch, whose own effect and mix of types it keeps."""
    rows = list(real.groupby(real, observed=True).indices.values())
    copies = round(cells / len(real) * len(rows) / batches)
    return [np.tile(rows[batch % len(rows)], copies) for batch in range(batches)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an h5ad file of counts, with obs['cell_type']")
    parser.add_argument("output", type=Path)
    parser.add_argument("cells", type=int)
    parser.add_argument("batches", type=int)
    parser.add_argument("effect", type=float, help="the standard deviation of the log chances")
    parser.add_argument("--deep", action="store_true", help="about 2,000 genes a cell, and not 600")
    parser.add_argument("--types", type=int, help="cut the real ones into about so many")
    parser.add_argument("--copies", action="store_true", help="copy the batches of obs['batch']")
    parser.add_argument("--compact", action="store_true", help="three bytes a value, and not eight")
    arguments = parser.parse_args()
    real, rng = ad.read_h5ad(arguments.source), np.random.default_rng(0)
    real = real[:, np.sort(np.argsort(-real.X.getnnz(axis=0), kind="stable")[:GENES])].copy()
    counts, types = real.X.tocsr().astype(np.int32), real.obs["cell_type"].astype("category").array
    if arguments.deep:  # each cell is summed with two others of its type
        order = np.lexsort((rng.random(len(types)), types.codes))
        partners = np.where(np.diff(types.codes[order], append=-1) == 0, np.roll(order, -1), order)
        partners = partners[np.argsort(order)]
        counts = counts + counts[partners] + counts[partners[partners]]
    if arguments.types:
        counts, types = _with_subtypes(counts, types, arguments.types, rng)

    if arguments.copies:
        drawn = _copied(real.obs["batch"], arguments.cells, arguments.batches)
    else:
        drawn = _resampled(types, arguments.cells, arguments.batches, rng)
    names = [f"batch{number}" for number in range(arguments.batches)]
    batches = np.repeat(np.arange(arguments.batches), list(map(len, drawn)))
    obs = pd.DataFrame(
        {
            "batch": pd.Categorical.from_codes(batches, names),
            "condition": pd.Categorical.from_codes(batches % 2, ["even", "odd"]),
            "cell_type": types[np.concatenate(drawn)],
        }
    ).rename(index="cell{}".format)
    obs["label"] = obs["cell_type"].mask(rng.random(len(obs)) < 0.5)

    thin = partial(_thinned, counts, 0.9 if arguments.deep else 0.4, arguments.effect)
    kinds = (np.uint8, np.uint16) if arguments.compact else (np.float32, np.int32)
    with atomic(arguments.output) as scratch, ThreadPoolExecutor() as pool:
        ad.AnnData(obs=obs, var=real.var[[]]).write_h5ad(scratch)
        with h5py.File(scratch, "a") as file:
            matrix, sizes = file.create_group("X"), [np.zeros(1, dtype=np.int64)]
            shape = {"shape": (len(obs), real.n_vars)}
            matrix.attrs.update(
                shape | {"encoding-type": "csr_matrix", "encoding-version": "0.1.0"}
            )
            for name, kind in zip(("data", "indices"), kinds, strict=True):
                matrix.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(1 << 18,))
            for some in gen_batches(len(drawn), 4):
                for block in pool.map(thin, drawn[some], range(len(drawn))[some]):
                    sizes.append(np.diff(block.indptr))
                    for name, stored in matrix.items():
                        stored.resize((len(stored) + block.nnz,))
                        stored[-block.nnz :] = getattr(block, name).astype(stored.dtype)
            matrix["indptr"] = np.cumsum(np.concatenate(sizes))
            print(f"{len(obs):,} synthetic cells, {len(matrix['data']):,} values", file=sys.stderr)


if __name__ == "__main__":
    main()
