"""From a sample sheet to one harmonised AnnData, with every problem found in the same pass."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core import columns
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.ledger import Ledger
from sida.core.messages import choices, listed
from sida.harmonise.design import check_design
from sida.harmonise.genes import take_genes
from sida.harmonise.orthologues import read_orthologues
from sida.harmonise.shared_genes import Shared, share_genes
from sida.harmonise.study import Study, examine, flag_empty_cells
from sida.io.download import cached_path
from sida.io.readers import read_dataset
from sida.io.sheet import Dataset, parse_samples
from sida.labels.hierarchy import coarsest_used
from sida.labels.table import LabelTable, read_label_table


@dataclass(frozen=True)
class Sources:
    samples: Path
    labels: Path | None
    data_dir: Path
    cache: Path
    orthologues: Path | None = None
    min_genes: int = 200
    embeddings: tuple[str, ...] = ()


class Survey(NamedTuple):
    studies: list[Study]
    shared: Shared | None
    table: LabelTable
    batches: list[str] | None
    """None unless every data set's batches could be read."""


def load_collection(sources: Sources, findings: Findings | None = None) -> tuple[AnnData, Ledger]:
    """The collection, or one error that lists every problem. `findings` is filled on the way."""
    findings = Findings() if findings is None else findings
    studies, shared, table, _ = survey(sources, findings, downloaded=True)
    findings.raise_errors()
    assert shared is not None
    obs = _cell_table(studies, table, findings)
    var = pd.DataFrame(index=pd.Index(shared.genes.symbols, dtype=object))
    if any(shared.genes.ids):
        var["gene_id"] = pd.Series(shared.genes.ids, var.index, dtype=object)
    values = sparse.vstack([study.values for study in studies], format="csr")
    obsm = {key: np.vstack([s.embeddings[key] for s in studies]) for key in sources.embeddings}
    uns = {"parents": json.dumps(table.parents, sort_keys=True)}
    return AnnData(values, obs, var, uns=uns, obsm=obsm), findings.ledger


def survey(sources: Sources, findings: Findings, downloaded: bool) -> Survey:
    """Read each data set once and check all that can be checked, raising nothing.

    A URL that is not in the cache is an error if `downloaded`, and a note otherwise.
    """
    datasets: list[Dataset] = []
    with findings.collecting():
        datasets, problems = parse_samples(sources.samples)
        findings.errors += problems
    sound_sheet = findings.ok
    table = read_label_table(sources.labels, findings)
    if sound_sheet:
        _check_scopes(table, datasets, findings)
    orthologues = read_orthologues(sources.orthologues, findings)
    studies = []
    for dataset in datasets:
        if _awaits_download(
            dataset, sources.cache, findings.errors if downloaded else findings.notes
        ):
            continue
        with findings.collecting():
            studies.append(_read_study(dataset, sources, table, findings))
    genes = {
        study.dataset.name: orthologues.apply(study.genes, study.dataset.name, findings)
        for study in studies
        if study.genes
    }
    shared = share_genes(genes, sources.min_genes, findings) if genes else None
    if shared and len(shared.wanted) >= max(sources.min_genes, 1):
        for study in studies:
            _cut_to_shared(study, shared, findings)
    _check_embedding_widths(studies, sources.embeddings, findings)
    _separate_batches(studies, findings)
    if usable := [s for s in studies if s.batches is not None and s.types is not None]:
        types = _joined(usable, "types")
        labels = columns.recode(types, coarsest_used(types.categories, table.parents))
        check_design(_joined(usable, "batches"), labels, findings, _joined(usable, "conditions"))
    named = [study for study in studies if study.batches is not None]
    complete = sound_sheet and len(named) == len(datasets)
    batches = _joined(named, "batches").categories.tolist() if complete else None
    return Survey(studies, shared, table, batches)


def _check_scopes(table: LabelTable, datasets: list[Dataset], findings: Findings) -> None:
    names = [dataset.name for dataset in datasets]
    for scope in sorted({scope for scope, _ in table.types} - {"", *names}):
        findings.warnings.append(
            f"{table.path}: no data set is named {scope!r}, so its rows are unused. "
            f"{choices(scope, names)}"
        )


def _awaits_download(dataset: Dataset, cache: Path, messages: list[str]) -> bool:
    urls = dict.fromkeys(place.address for place in dataset.locations if place.is_url)
    absent = [url for url in urls if not cached_path(url, cache).exists()]
    messages += [
        f"{dataset.name}: not checked, as {url} is not in the cache. The workflow's download "
        f"rule fetches it, or you can save it by hand as {cached_path(url, cache)}."
        for url in absent
    ]
    return bool(absent)


def _read_study(dataset: Dataset, sources: Sources, table: LabelTable, findings: Findings) -> Study:
    adata = read_dataset(dataset, sources.data_dir, sources.cache, findings)
    study = examine(adata, dataset, table, findings)
    for key in sources.embeddings:
        with findings.collecting():
            study.embeddings[key] = _embedding(adata, key, dataset.source)
    return study


def _embedding(adata: AnnData, key: str, source: str) -> np.ndarray:
    if key not in adata.obsm:
        raise InputError(f"{source}: there is no embedding {key!r}. {choices(key, adata.obsm)}")
    stored = adata.obsm[key]
    values = stored.toarray() if sparse.issparse(stored) else np.asarray(stored)
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
        raise InputError(f"{source}: the embedding {key!r} must be a matrix of finite numbers.")
    return values.astype(np.float32)


def _check_embedding_widths(
    studies: list[Study], keys: tuple[str, ...], findings: Findings
) -> None:
    for key in keys:
        widths = {
            s.embeddings[key].shape[1]: s.dataset.name for s in studies if key in s.embeddings
        }
        if len(widths) > 1:
            findings.errors.append(
                f"The embedding {key!r} has different widths in {listed(widths.values())}. "
                "Compute it once, on all data sets together."
            )


def _cut_to_shared(study: Study, shared: Shared, findings: Findings) -> None:
    name = study.dataset.name
    if study.values is None or study.genes is None:
        return
    study.values = take_genes(study.values, shared.keys[name], shared.wanted, name, findings)
    empty = flag_empty_cells(study.values, study, findings)
    if study.types is not None:
        codes = np.where(empty, -1, study.types.codes)
        study.types = columns.categorical([*study.types.categories, ""], codes)


def _separate_batches(studies: list[Study], findings: Findings) -> None:
    """Donor 1 of one study is not donor 1 of another: a clashing name gains its data set's."""
    uses = Counter(name for s in studies if s.batches is not None for name in s.batches.categories)
    for study in studies:
        if study.batches is None or not study.dataset.batch_column:
            continue
        name, sizes = study.dataset.name, columns.tally(study.batches)
        renamed = {batch: f"{name}:{batch}" for batch in sizes if uses[batch] > 1}
        for old, new in renamed.items():
            reason = "another data set has a batch of this name"
            findings.ledger.add(name, "batch", "renamed", old, new, cells=sizes[old], reason=reason)
        if renamed:
            findings.notes.append(
                f"{name}: the batch names {listed(renamed)} occur in another data set too, and "
                f"became {listed(renamed.values())}."
            )
            study.batches = columns.recode(study.batches, renamed)


def _joined(studies: list[Study], part: str) -> pd.Categorical:
    return columns.joined(
        columns.constant("", len(study.barcodes)) if values is None else values
        for study in studies
        for values in [getattr(study, part)]
    )


def _cell_table(studies: list[Study], table: LabelTable, findings: Findings) -> pd.DataFrame:
    types = _joined(studies, "types")
    coarse = coarsest_used(types.categories, table.parents)
    for name, cells in columns.tally(types).items():
        if coarse[name] != name:
            reason = "a batch labels no finer than this"
            findings.ledger.add(
                "", "label", "collapsed", name, coarse[name], cells=cells, reason=reason
            )
    obs = {
        "dataset": columns.joined(
            columns.constant(study.dataset.name, len(study.barcodes)) for study in studies
        ),
        "barcode": columns.joined(columns.as_text(study.barcodes) for study in studies),
        "batch": _joined(studies, "batches"),
        "original_label": _joined(studies, "originals"),
        "cell_type": types,
        "label": columns.recode(types, coarse),
    }
    if any(study.conditions is not None for study in studies):
        obs["condition"] = _joined(studies, "conditions")
    ids = pd.Index([name for study in studies for name in _cell_ids(study, findings)], dtype=object)
    if not ids.is_unique:
        raise InputError(
            f"The cell id {ids[ids.duplicated()][0]!r} arises twice. Take ':' out of the data "
            "sets' names."
        )
    return pd.DataFrame(obs, ids)


def _cell_ids(study: Study, findings: Findings) -> list[str]:
    name, barcodes = study.dataset.name, study.barcodes
    form = "<barcode>"
    if not barcodes.is_unique and study.batches is not None:
        form = "<batch>:<barcode>"
        barcodes = pd.Index(map("{}:{}".format, study.batches, barcodes))
    reason = "ids must be unique across data sets"
    findings.ledger.add(
        name, "cell", "renamed", "<barcode>", f"{name}:{form}", cells=len(barcodes), reason=reason
    )
    return [f"{name}:{barcode}" for barcode in barcodes]
