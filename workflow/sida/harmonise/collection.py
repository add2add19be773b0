"""From a sample sheet to one harmonised AnnData, with every problem found in the same pass."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.columns import as_text
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.ledger import Ledger
from sida.core.messages import choices, door, listed
from sida.harmonise.carry import carried
from sida.harmonise.dataset import Examined, check_scopes, examine
from sida.harmonise.join import concatenated, join, reconcile
from sida.harmonise.orthologues import read_orthologues, renamed_by
from sida.harmonise.shared_genes import Shared
from sida.io.download import cached_path
from sida.io.locate import located
from sida.io.readers import read_dataset
from sida.io.rewrite import Rewriter
from sida.io.sheet import Dataset, parse_samples, remote_files
from sida.io.spill import spill
from sida.labels.table import LabelTable, read_label_table


@dataclass(frozen=True)
class Sources:
    samples: str | Path
    labels: str | Path | None
    data_dir: str | Path
    cache: str | Path
    orthologues: str | Path | None = None
    min_genes: int = 200
    embeddings: tuple[str, ...] = ()
    prefix_ids: bool = True
    spill: Path | None = None
    """A folder for the matrices of data sets that could only be read whole."""
    baseline: str | None = None
    tissue: str | None = None


class Survey(NamedTuple):
    parts: list[Examined]
    shared: Shared | None
    table: LabelTable
    batches: list[str] | None
    """None unless every data set's batches could be read."""


def load_collection(sources: Sources, findings: Findings | None = None) -> tuple[AnnData, Ledger]:
    """The collection, or one error that lists every problem. `findings` is filled on the way."""
    findings = Findings() if findings is None else findings
    return _joined(sources, survey(sources, findings, downloaded=True), findings), findings.ledger


def load_with_own(
    sources: Sources, reserved: Mapping[str, Collection[str]], findings: Findings
) -> tuple[AnnData, AnnData, Rewriter | None]:
    """The collection, the data sets' own object (see `carry.carried`), and a lone one's file."""
    found = survey(sources, findings, downloaded=True, originals=True)
    collection = _joined(sources, found, findings)
    assert found.shared is not None
    own = carried(found.parts, found.shared, collection, reserved, findings.ledger)
    return collection, own, found.parts[0].rewriter if len(found.parts) == 1 else None


def _joined(sources: Sources, found: Survey, findings: Findings) -> AnnData:
    parts, shared, table, _ = found
    findings.raise_errors()
    assert shared is not None
    ids = barcodes = pd.Index(np.concatenate([part.barcodes for part in parts]), dtype=object)
    if sources.prefix_ids or not ids.is_unique:
        ids = pd.Index([name for part in parts for name in _cell_ids(part, findings)], dtype=object)
    if not ids.is_unique:
        raise InputError(
            f"The cell id {ids[ids.duplicated()][0]!r} arises twice. Take ':' out of the data "
            "sets' names."
        )
    collection = join(parts, shared, table, findings, ids, sources.baseline, sources.tissue)
    collection.obs.insert(
        collection.obs.columns.get_loc("original_label"), "barcode", as_text(barcodes)
    )
    for key in sources.embeddings:
        collection.obsm[key] = np.vstack([part.embeddings[key] for part in parts])
    return collection


@door("sheet")
def survey(
    sources: Sources, findings: Findings, downloaded: bool, originals: bool = False
) -> Survey:
    """Read each data set once and check all that can be checked, raising nothing.

    A URL that is not in the cache is an error if `downloaded`, and a note otherwise.
    """
    datasets: list[Dataset] = []
    with findings.collecting():
        datasets, problems = parse_samples(sources.samples)
        findings.errors += problems
    sound_sheet = not findings.errors
    table = read_label_table(sources.labels or None, findings)
    orthologues = read_orthologues(sources.orthologues, findings)
    parts: list[Examined] = []
    for dataset in datasets:
        if absent := _not_downloaded(dataset, sources.cache):
            (findings.errors if downloaded else findings.notes).extend(absent)
            continue
        with findings.collecting():
            held = sum(getattr(part.values, "nnz", 0) for part in parts)
            parts.append(_read(dataset, sources, table, findings, held, len(datasets) == 1))
            if not originals:
                parts[-1].original = parts[-1].rewriter = None
    for part in parts:
        part.genes = part.genes and renamed_by(orthologues, part.genes, part.dataset.name, findings)
    _check_embedding_widths(parts, sources.embeddings, findings)
    if sound_sheet:
        check_scopes(table, [dataset.name for dataset in datasets], parts, findings)
    shared = reconcile(parts, table, sources.min_genes, findings, baseline=sources.baseline)
    named = [part for part in parts if part.batches is not None]
    complete = sound_sheet and len(named) == len(datasets)
    batches = concatenated(named, "batches").categories.tolist() if complete else None
    return Survey(parts, shared, table, batches)


def _not_downloaded(dataset: Dataset, cache: str | Path) -> list[str]:
    paths = {place.address: cached_path(place.address, cache) for place in remote_files([dataset])}
    return [
        f"{dataset.name}: not checked, as {url} is not in the cache. The workflow's download "
        f"rule fetches it, or you can save it by hand as {path}."
        for url, path in paths.items()
        if not path.exists()
    ]


def _read(
    dataset: Dataset,
    sources: Sources,
    table: LabelTable,
    findings: Findings,
    held: int,
    alone: bool,
) -> Examined:
    adata = read_dataset(dataset, sources.data_dir, sources.cache, findings, held=held)
    if sources.spill:
        spill(adata, sources.spill, held)
    part = examine(adata, dataset, table, findings, alone=alone)
    part.original = adata
    if not (dataset.keep or dataset.path.member):
        with located(dataset.path, sources.data_dir, sources.cache) as path:
            part.rewriter = Rewriter(path, adata)
    for key in sources.embeddings:
        with findings.collecting():
            part.embeddings[key] = stored_embedding(adata, key, dataset.source)
    return part


def stored_embedding(adata: AnnData, key: str, source: str) -> np.ndarray:
    if key not in adata.obsm:
        raise InputError(f"{source}: there is no embedding {key!r}. {choices(key, adata.obsm)}")
    stored = adata.obsm[key]
    values = stored.toarray() if sparse.issparse(stored) else np.asarray(stored)
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
        raise InputError(f"{source}: the embedding {key!r} must be a matrix of finite numbers.")
    return values.astype(np.float32)


def _check_embedding_widths(
    parts: list[Examined], keys: tuple[str, ...], findings: Findings
) -> None:
    for key in keys:
        widths = {s.embeddings[key].shape[1]: s.dataset.name for s in parts if key in s.embeddings}
        if len(widths) > 1:
            findings.errors.append(
                f"The embedding {key!r} has different widths in {listed(widths.values())}. "
                "Compute it once, on all data sets together."
            )


def _cell_ids(part: Examined, findings: Findings) -> list[str]:
    name, barcodes = part.dataset.name, part.barcodes
    form = "<barcode>"
    if not barcodes.is_unique and part.batches is not None:
        form = "<batch>:<barcode>"
        barcodes = pd.Index(map("{}:{}".format, part.batches, barcodes))
    reason = "ids must be unique across data sets"
    findings.ledger.add(
        name, "cell", "renamed", "<barcode>", f"{name}:{form}", cells=len(barcodes), reason=reason
    )
    return [f"{name}:{barcode}" for barcode in barcodes]
