"""One integration of one AnnData: what `sida.integrate` and `sida integrate` both do."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import joblib
from anndata import AnnData

from sida.core.columns import as_text
from sida.core.errors import InputError, InputWarning
from sida.core.findings import Findings
from sida.core.fit import Run
from sida.core.messages import choices
from sida.harmonise.single import cells_from
from sida.methods import catalogue
from sida.methods.runner import run_method
from sida.version import VERSION

if TYPE_CHECKING:
    from sida.model.fit import Fit


def _available_threads() -> int:
    """All cores, unless a scheduler or the user has asked for fewer."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = joblib.cpu_count()
    return min(cores, int(asked) or cores) if asked.isdecimal() else cores


def integrate(
    adata: AnnData,
    batch_key: str,
    label_key: str | None = None,
    method: str = catalogue.DEFAULT,
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    label_table: str | Path | None = None,
    model: str | Path | None = None,
    as_batch: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    copy: bool = False,
    source: str = "adata",
    findings: Findings | None = None,
) -> AnnData | None:
    """Add `obsm["X_<method>"]` to `adata`, or to a copy that is returned. `X` is not changed.

    `batch_key` and `label_key` name columns of `obs`; a missing label means unlabelled.
    `settings` changes the method's defaults. `layer` names where expression is, and `values` its
    kind, if they are not `X` and not to be detected. `label_table` harmonises the labels first.
    `model` is where to save a reference for `Reference.load`. `as_batch` adds
    `layers["corrected"]`, as that batch would have measured it. `source` names `adata` in messages.
    `findings` holds what reading it found.
    sida's version, the keys, seed, settings, loss curves and ledger go to `uns["sida"][method]`.
    """
    entry = catalogue.method(method)
    configured = entry.configured(settings or {})
    needs_reference = bool(model) or as_batch is not None
    if needs_reference and not entry.maps_queries:
        raise InputError(
            f"{method} cannot embed new cells or correct expression. Use {catalogue.DEFAULT}."
        )
    findings = findings or Findings()
    cells, ledger = cells_from(
        adata,
        batch_key=batch_key,
        label_key=label_key,
        source=source,
        layer=layer,
        kind=values,
        labels=Path(label_table) if label_table else None,
        gene_column=gene_column,
        findings=findings,
    )
    for warning in findings.warnings:
        warnings.warn(warning, InputWarning, stacklevel=2)
    batches = cells.expression.batch_names.tolist()
    if as_batch is not None and str(as_batch) not in batches:
        fix = choices(str(as_batch), batches)
        raise InputError(f"{source}: there is no batch {as_batch!r} to correct to. {fix}")
    run = Run(seed, threads or _available_threads(), device)
    result = run_method(method, cells, run, configured)
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{method}"] = result.embedding
    for column, annotation in result.annotations.items():
        adata.obs[column] = as_text(annotation) if annotation.dtype.kind == "U" else annotation
    keys = {"batch_key": batch_key, "label_key": label_key or ""}
    record = {"version": VERSION, **keys, "seed": seed, "settings": configured}
    record["losses"] = result.losses
    if needs_reference:
        reference = cast("Fit", result).reference
        if as_batch is not None:
            reference.add_corrected(adata, as_batch, source, gene_column)
            record["as_batch"] = str(as_batch)
        if model:
            reference.save(model)
    adata.uns.setdefault("sida", {})[method] = record | {"ledger": ledger.frame().astype(str)}
    return adata if copy else None
