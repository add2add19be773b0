"""Results that are gathered from the fits of many methods."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from sida.core.additions import add_columns, add_entry, set_aside
from sida.core.cells import Cells
from sida.core.columns import strings
from sida.io.formats.anndata_stores import read_h5ad
from sida.io.rewrite import Rewriter
from sida.labels.hierarchy import true_labels
from sida.methods import catalogue
from sida.pipeline.store import load_annotations, load_embedding, load_results
from sida.version import VERSION


def assemble(own: str, embeddings: Mapping[str, str], layouts: Iterable[str], out: str) -> None:
    """Copy `own`, with `X_<method>`, `X_<layout>_<method>` and the methods' notes on cells.

    `X_umap` is the leading method's, and `uns["sida"]` is laid out as by `sida.integrate`.
    """
    shell, umaps = read_h5ad(Path(own), room=0), {}
    rewriter = Rewriter(own, shell)
    if not isinstance(shell.uns.get("sida", {}), Mapping):
        set_aside(shell.uns, "sida", "uns")
    studies = [key for key in ("study", "dataset") if shell.obs.filter([key]).nunique().sum() > 1]
    keys = {"batch_key": "batch", "label_key": "original_label", "study_key": [*studies, ""][0]}
    for method, path in embeddings.items():
        (result,) = load_results(path)
        tables = {k: table for k, table in result.tables.items() if k not in ("cost", "warnings")}
        record = {"version": VERSION, **keys, "columns": list(result.annotations), **tables}
        shell.uns.setdefault("sida", {})[method] = record
        add_entry(shell.obsm, f"X_{method}", result.embedding, "obsm")
        add_columns(shell.obs, result.annotations)
    for path in layouts:
        method, kind = Path(path).stem.split(".")
        add_entry(shell.obsm, f"X_{kind}_{method}", load_embedding(path), "obsm")
        if kind == "umap":
            umaps[method] = shell.obsm[f"X_umap_{method}"]
    if umaps:
        shell.obsm["X_umap"] = umaps[catalogue.leading(umaps)]
    rewriter.write(out)


def tested_types(cells: Cells, fit: str) -> np.ndarray:
    """Each cell's own label; or, given a fit, its inferred one."""
    if fit:
        return strings(load_annotations(fit)["inferred_label"])
    return true_labels(cells)


def loss_curves(embeddings: Mapping[str, str]) -> pd.DataFrame:
    records = [
        (method, term, step, loss)
        for method, path in embeddings.items()
        for term, curve in load_results(path, "embedding")[0].losses.items()
        for step, loss in enumerate(curve, start=1)
    ]
    return pd.DataFrame(records, columns=["method", "term", "step", "loss"])


def doubted_labels(obs: pd.DataFrame, embedding: str) -> pd.DataFrame:
    """The cells whose label is doubted, least trusted first."""
    cells = obs.assign(**load_annotations(embedding)).rename_axis("cell").reset_index()
    columns = ["cell", "batch", "original_label", "cell_type", "likelier_label", "label_trust"]
    return cells.loc[cells["doubted"], columns].sort_values("label_trust", kind="stable")


def fit_warnings(fits: Iterable[str]) -> pd.DataFrame:
    """From the files `<method>/<kind of holdout>.<seed>.npz`, each message once for a holdout."""
    columns = ["method", "fit", "holdout", "seed", "message"]
    parts = [
        result.tables["warnings"].assign(method=file.parent.name, fit=file.stem.rpartition(".")[0])
        for file in map(Path, fits)
        for result in load_results(file, "embedding")
    ]
    table = pd.concat(parts)[columns].drop_duplicates(["method", "fit", "holdout", "message"])
    return table.astype({"seed": int})
