"""Results that are gathered from many embedding files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

from sida.pipeline.store import load_arrays, load_embedding


def assemble(cells: str, embeddings: Mapping[str, str], layouts: Iterable[str]) -> ad.AnnData:
    """The collection with `X_<method>`, `X_<layout>_<method>` and the methods' notes on cells."""
    atlas = ad.read_h5ad(cells)
    for method, path in embeddings.items():
        arrays = load_arrays(path)
        if not np.array_equal(arrays["cell_ids"], atlas.obs_names):
            raise RuntimeError(f"{path} holds other cells than {cells}")
        atlas.obsm[f"X_{method}"] = arrays["embedding"]
        atlas.obs = atlas.obs.assign(**load_arrays(path, "annotation/"))
    for path in layouts:
        method, kind = Path(path).stem.split(".")
        atlas.obsm[f"X_{kind}_{method}"] = load_embedding(path)
    return atlas


def runtimes(embeddings: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": method}
        | {key: round(cost.item(), 2) for key, cost in load_arrays(path, "cost/").items()}
        for method, path in embeddings.items()
    )


def loss_curves(embeddings: Mapping[str, str]) -> pd.DataFrame:
    records = [
        (method, term, step, loss)
        for method, path in embeddings.items()
        for term, curve in load_arrays(path, "loss/").items()
        for step, loss in enumerate(curve, start=1)
    ]
    return pd.DataFrame(records, columns=["method", "term", "step", "loss"])


def doubted_labels(obs: pd.DataFrame, embedding: str) -> pd.DataFrame:
    """The cells whose label is doubted, least trusted first."""
    cells = obs.assign(**load_arrays(embedding, "annotation/")).rename_axis("cell").reset_index()
    columns = ["cell", "batch", "original_label", "cell_type", "likelier_label", "label_trust"]
    return cells.loc[cells["doubted"], columns].sort_values("label_trust", kind="stable")
