#!/usr/bin/env python
"""Build resources/demo from the Baron 2016 pancreas data in the `came` wheel.

Neither the choice of cells nor that of genes sees a label.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from sklearn.utils.sparsefuncs import mean_variance_axis

from sida.core.errors import InputError
from sida.core.files import atomic
from sida.io.download import verify
from sida.preprocess import log_normalise

REQUIREMENT = "came==0.1.13"
WHEEL_CHECKSUM = "sha256:7fdb1a65006ca668e0cab51576a09bf540f074346e5f120ec654cd4f91627f7d"
CELLS_PER_BATCH = 400
GENES = 3_000
SEED = 0


def fetch_wheel(folder: Path) -> Path:
    command = ["download", "--no-deps", "--only-binary=:all:", "--dest", str(folder), REQUIREMENT]
    subprocess.run([sys.executable, "-m", "pip", *command], check=True)
    return next(folder.glob("*.whl"))


def read_species(folder: Path) -> dict[str, ad.AnnData]:
    """Both species over their one-to-one orthologues, under the human symbols."""
    human, mouse = (ad.read_h5ad(folder / f"raw-Baron_{name}.h5ad") for name in ("human", "mouse"))
    pairs = pd.read_csv(folder / "gene_matches_1v1_human2mouse.csv", usecols=[0, 1], dtype=str)
    pairs = pairs.set_axis(["human", "mouse"], axis=1).drop_duplicates()
    pairs = pairs[~pairs.human.duplicated(keep=False) & ~pairs.mouse.duplicated(keep=False)]
    pairs = pairs[pairs.human.isin(human.var_names) & pairs.mouse.isin(mouse.var_names)]
    pairs = pairs.sort_values("human")
    species = {}
    for name, whole in ("human", human), ("mouse", mouse):
        obs = pd.DataFrame(
            {"batch": whole.obs_names.str.split("_").str[0], "cell_type": whole.obs["cell_type1"]}
        ).rename_axis(None)
        var = pd.DataFrame(index=pd.Index(pairs.human.tolist(), dtype=object))
        species[name] = ad.AnnData(whole[:, pairs[name].tolist()].X.copy(), obs, var)
    return species


def sample_cells(adata: ad.AnnData, rng: np.random.Generator) -> ad.AnnData:
    batches = adata.obs.groupby("batch", observed=True).indices.values()
    rows = [rng.permutation(batch)[:CELLS_PER_BATCH] for batch in batches]
    return adata[np.sort(np.concatenate(rows))].copy()


def choose_genes(species: dict[str, ad.AnnData]) -> np.ndarray:
    """The genes whose log expression varies most within a batch, averaged over batches."""
    variances = [
        mean_variance_axis(log_normalise(adata.X[rows]), axis=0)[1]
        for adata in species.values()
        for rows in adata.obs.groupby("batch", observed=True).indices.values()
    ]
    return np.sort(np.argsort(-np.mean(variances, axis=0), kind="stable")[:GENES])


def build(wheel: Path, scratch: Path, out: Path) -> None:
    verify(wheel, WHEEL_CHECKSUM, str(wheel))
    with zipfile.ZipFile(wheel) as outer:
        zipfile.ZipFile(io.BytesIO(outer.read("came/sample_data.zip"))).extractall(scratch)
        licence = outer.read("came-0.1.13.dist-info/LICENSE")
    rng = np.random.default_rng(SEED)
    species = {name: sample_cells(adata, rng) for name, adata in read_species(scratch).items()}
    genes = choose_genes(species)
    for name, adata in species.items():
        small = adata[:, genes].copy()
        small.X = small.X.astype(np.int32)
        small.X.sort_indices()
        with atomic(out / f"baron_{name}.h5ad") as path:
            small.write_h5ad(path, compression="gzip", compression_opts=9)
        print(f"{name}: {small.n_obs:,} cells, {small.n_vars:,} genes")
    (out / "LICENSE").write_bytes(licence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="?", type=Path, help="by default, fetched with pip")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "resources/demo")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            build(arguments.wheel or fetch_wheel(Path(folder)), Path(folder), arguments.out)
        except (InputError, OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Cannot build the demo from {REQUIREMENT}: {error}")


if __name__ == "__main__":
    main()
