"""From examined data sets to one harmonised AnnData. One file or many take this same path."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core import blocks, columns
from sida.core.cells import FACTOR, LOCKED, STATED
from sida.core.covariates import COVARIATE, FEWEST_VALUES, TREND
from sida.core.design import evident_baseline
from sida.core.findings import Findings
from sida.core.measured import ALL_GENES, MEASURED
from sida.core.messages import listed
from sida.harmonise.dataset import Examined, flag_empty_cells
from sida.harmonise.design import check_design
from sida.harmonise.genes import take_genes
from sida.harmonise.narrow import narrow_datasets
from sida.harmonise.shared_genes import Shared, share_genes
from sida.harmonise.undeclared import name_undeclared
from sida.labels.cells import corrected
from sida.labels.hierarchy import true_types
from sida.labels.table import LabelTable, near_twins


def reconcile(
    parts: list[Examined],
    table: LabelTable,
    min_genes: int,
    findings: Findings,
    design: bool = True,
    baseline: str | None = None,
) -> Shared | None:
    """Cut the parts to their shared genes, name batches apart, and check the `design`."""
    genes = {part.dataset.name: part.genes for part in parts if part.genes}
    shared = share_genes(genes, min_genes, findings) if genes else None
    if shared and (record := parts[0].measured) is not None:
        by_key = record.groupby(np.array(shared.keys[parts[0].dataset.name])).any()
        shared = replace(shared, measured=by_key.loc[shared.wanted].set_axis(shared.measured.index))
    if shared and len(wanted := shared.in_all()[0]) >= max(min_genes, 1):
        narrow = narrow_datasets(parts, shared, findings)
        for part in parts:
            part.narrow = part.dataset.name in narrow
            _cut_to_shared(part, shared, wanted, findings)
    _separate_batches(parts, findings)
    usable = [part for part in parts if part.batches is not None and part.types is not None]
    types = concatenated(usable, "types") if usable else columns.constant("", 0)
    with findings.collecting():
        types = _corrected(usable, table, findings)[0] if usable else types
    findings.warnings += [
        f"{listed(names)} differ only in case or spacing. sida_plus takes them for one type; for "
        "other methods, give them one cell_type in a label table."
        for names in near_twins(types.categories)
    ]
    if usable and design:
        batches = concatenated(usable, "batches")
        labels = columns.recode(types, true_types(types, batches, table.stated()["parents"]))
        obs = _design_columns(usable)
        check_design(obs, labels, _baseline(usable, baseline), findings)
        if not findings.errors:
            names = dict.fromkeys(name for part in usable for name in part.undeclared)
            others = {n: _stacked(usable, (p.undeclared.get(n) for p in usable)) for n in names}
            name_undeclared(others, obs, labels, [part.values for part in usable], findings)
    return shared


def join(
    parts: list[Examined],
    shared: Shared,
    table: LabelTable,
    findings: Findings,
    ids: pd.Index,
    baseline: str | None,
    tissue: str | None,
) -> AnnData:
    """Stack reconciled parts, lazily if any is on disk."""
    (types, locked), said = _corrected(parts, table, Findings()), table.stated()
    truth = true_types(types, concatenated(parts, "batches"), said["parents"])
    for name, cells in columns.tally(types).items():
        if truth[name] != name:
            reason = "a batch labels no finer than this"
            findings.ledger.add(
                "", "label", "collapsed", name, truth[name], cells=cells, reason=reason
            )
    obs = _design_columns(parts).assign(
        original_label=concatenated(parts, "originals"),
        cell_type=types,
        label=columns.recode(types, truth),
    )
    values, var = blocks.stacked([part.values for part in parts]), shared.in_all()[1]
    uns = {key: json.dumps(said[key], sort_keys=True) for key in ("parents", "declared")}
    stated = {"baseline": _baseline(parts, baseline), "tissue": tissue, "terms": said["terms"]}
    stated["uncounted"] = [name for part in parts if part.kind != "counts" for name in part.names]
    stated["translated"] = [part.dataset.name for part in parts if part.dataset.orthologues]
    obsm = {} if locked is None else {LOCKED: locked[:, None]}
    uns[STATED] = json.dumps(stated, sort_keys=True)
    with warnings.catch_warnings(action="ignore"):  # ids may repeat between one file's batches
        joined = AnnData(
            values, obs.set_axis(ids), var, uns=uns, obsm=obsm, raw=_wide(parts, shared)
        )
    if len(var) < len(shared.wanted):
        joined.obsm[ALL_GENES] = _on_genes(parts, shared, shared.wanted)
        joined.uns[ALL_GENES] = {"ids": np.array(shared.genes.ids), MEASURED: shared.measured}
    return joined


def _on_genes(parts: list[Examined], shared: Shared, wanted: list[str]) -> blocks.Matrix:
    """Lazily, with zeros for what was not measured."""
    return blocks.stacked(
        [take_genes(blocks.by_rows(p.uncut), shared.keys[p.dataset.name], wanted) for p in parts]
    )


def _wide(parts: list[Examined], shared: Shared) -> dict | None:
    """Beside narrow data sets, the genes that the others share. The narrow ones' rows are empty."""
    if not (narrow := [part.dataset.name for part in parts if part.narrow]):
        return None
    wanted, var = shared.in_all(but=narrow)
    keys = shared.keys | {name: [""] * len(shared.keys[name]) for name in narrow}
    return {"X": _on_genes(parts, replace(shared, keys=keys), wanted), "var": var}


def _corrected(
    parts: list[Examined], table: LabelTable, findings: Findings
) -> tuple[pd.Categorical, np.ndarray | None]:
    """Each cell's type after the table's corrections, and whether it is locked."""
    if not table.is_by_cell:
        return concatenated(parts, "types"), None
    obs = _design_columns(parts).assign(
        original_label=concatenated(parts, "originals"), cell_type=concatenated(parts, "types")
    )
    obs.index = np.concatenate([part.barcodes for part in parts])
    filled = [np.ones(len(p.barcodes), bool) if p.filled is None else p.filled for p in parts]
    return corrected(table, obs, np.concatenate(filled), findings)


def _baseline(parts: list[Examined], declared: object) -> str | None:
    if declared is not None:
        return columns.text_of(declared)
    levels = set(concatenated(parts, "conditions").categories) - {""}
    return evident_baseline(levels, (part.order for part in parts))


def _samples(part: Examined) -> pd.Categorical:
    """Donor 1 of one study is not donor 1 of another. Undeclared, a lone batch column stands in."""
    if part.samples is None:
        lone = part.batches is not None and len(part.factors) < 2
        return part.batches if lone else columns.constant("", len(part.barcodes))
    if part.studies is None:
        return part.samples
    apart = columns.combined([part.samples, part.studies])
    return columns.categorical(
        [*apart.categories, ""], np.where(part.samples == "", -1, apart.codes)
    )


def _design_columns(parts: list[Examined]) -> pd.DataFrame:
    """Where any data set has several batch columns, those of one name are one, in all data sets."""
    names = [part.dataset.name for part in parts]
    datasets = _stacked(parts, (part.datasets for part in parts), names)
    obs = {"dataset": datasets, "batch": concatenated(parts, "batches")}
    if any(part.conditions is not None for part in parts):
        obs["condition"] = concatenated(parts, "conditions")
        if (trend := _filled_in(parts, (p.trend for p in parts))).nunique() >= FEWEST_VALUES:
            obs[TREND] = trend
    for name in dict.fromkeys(name for part in parts for name in part.covariates):
        values = _filled_in(parts, (part.covariates.get(name) for part in parts))
        obs[COVARIATE + name.replace("/", "_")] = values
    if any(part.samples is not None for part in parts):
        obs["sample"] = columns.joined(map(_samples, parts))
    if any(part.studies is not None for part in parts):
        obs["study"] = _stacked(parts, (part.studies for part in parts), names)
    if any(len(part.factors) > 1 for part in parts):
        batches = [part.dataset.batch or part.dataset.name for part in parts]
        for name in dict.fromkeys(name for part in parts for name in part.factors):
            own = (part.factors.get(name) for part in parts)
            obs[FACTOR + name.replace("/", "_")] = _stacked(parts, own, batches)
    return pd.DataFrame(obs)


def _filled(kept: np.ndarray, block: sparse.csr_matrix) -> np.ndarray:
    return block @ kept.astype(np.float32) > 0


def _cut_to_shared(part: Examined, shared: Shared, wanted: list[str], findings: Findings) -> None:
    if part.values is None or part.genes is None:
        return
    keys = shared.keys[part.dataset.name]
    if not (kept := pd.Index(keys).isin(wanted)).all():
        part.filled = blocks.by_row(part.values, partial(_filled, kept))
    part.uncut, part.values = part.values, take_genes(part.values, keys, wanted)
    empty = flag_empty_cells(part, findings)
    if part.types is not None:
        codes = np.where(empty, -1, part.types.codes)
        part.types = columns.categorical([*part.types.categories, ""], codes)


def _separate_batches(parts: list[Examined], findings: Findings) -> None:
    """Donor 1 of one study is not donor 1 of another: a clashing name gains its data set's."""
    uses = Counter(name for s in parts if s.batches is not None for name in s.batches.categories)
    for part in parts:
        if part.batches is None or not part.dataset.batch_column:
            continue
        name, sizes = part.dataset.name, columns.tally(part.batches)
        renamed = {batch: f"{name}:{batch}" for batch in sizes if uses[batch] > 1}
        uses.update(renamed.values())
        if taken := [new for new in renamed.values() if uses[new] > 1]:
            findings.errors.append(f"The batch {taken[0]!r} arises twice. Rename {name!r}.")
        for old, new in renamed.items():
            reason = "another data set has a batch of this name"
            findings.ledger.add(name, "batch", "renamed", old, new, cells=sizes[old], reason=reason)
        if renamed:
            findings.notes.append(
                f"{name}: the batch names {listed(renamed)} occur in another data set too, and "
                f"became {listed(renamed.values())}."
            )
            part.batches = columns.recode(part.batches, renamed)


def _stacked(
    parts: list[Examined], own: Iterable[pd.Categorical | None], fillers: Iterable[str] = repeat("")
) -> pd.Categorical:
    """Each data set's `own` column, or its filler if it has none."""
    return columns.joined(
        columns.constant(filler, len(part.barcodes)) if values is None else values
        for part, values, filler in zip(parts, own, fillers, strict=False)
    )


def _filled_in(parts: list[Examined], own: Iterable[pd.Series | np.ndarray | None]) -> pd.Series:
    """Each data set's `own` column, or missing values: as floats if all are, or else as text."""
    pairs = zip(parts, own, strict=True)
    values = np.concatenate(
        [np.full(len(p.barcodes), np.nan) if v is None else v for p, v in pairs]
    )
    return pd.Series(values if values.dtype.kind == "f" else columns.as_text(values))


def concatenated(parts: list[Examined], column: str) -> pd.Categorical:
    return _stacked(parts, (getattr(part, column) for part in parts))
