"""scib-metrics' scores of sida_plus, Harmony and scANVI, on cells whose labels were hidden.

Needs `pip install ".[scvi]" scib-metrics`. Embeddings that are already in WORK are used again.
"""

import argparse
from pathlib import Path

import anndata as ad
import numpy as np
from processes import SIDA, measure

from sida.harmonise.collection import Sources, load_collection
from sida.io.h5ad import write_h5ad

COLLECTIONS = Path(__file__).parents[2] / "config" / "collections"
METHODS = {  # scANVI's network is the one that scvi-tools' tutorials use for atlases
    "sida_plus": [],
    "harmony": [],
    "unintegrated": [],
    "scanvi": ["--set", "layers=2", "--set", "dimensions=30", "--set", "likelihood=nb"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as DATA/pbmc")
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    folder, work = arguments.folder, arguments.work / arguments.folder.name
    sheet = COLLECTIONS / f"{folder.name}_subset" / "samples.tsv"
    cells, _ = load_collection(Sources(sheet, folder / "labels.tsv", folder.parent, work))
    hidden = np.random.default_rng(0).random(len(cells)) < 0.5
    given = cells.obs[["batch"]].assign(label=cells.obs["label"].mask(hidden))
    write_h5ad(ad.AnnData(cells.X, given, cells.var), work / "given.h5ad")

    for method, settings in METHODS.items():
        output = work / f"{method}.h5ad"
        if not output.exists():
            keys = ["--batch", "batch", "--label", "label", "--threads", 1]
            command = [SIDA, "integrate", work / "given.h5ad", *keys, "--method", method]
            print(f"{method}: {measure([*command, *settings, '-o', output], 1)}", flush=True)
        cells.obsm[method] = ad.read_h5ad(output).obsm[f"X_{method}"]

    from scib_metrics.benchmark import Benchmarker

    benchmark = Benchmarker(
        cells[hidden].copy(),
        "batch",
        "label",
        list(METHODS),
        pre_integrated_embedding_obsm_key="unintegrated",
        progress_bar=False,
    )
    benchmark.benchmark()
    table = benchmark.get_results(min_max_scale=False).drop(index="Metric Type")
    print(table.astype(float).T.round(3).to_string())


if __name__ == "__main__":
    main()
