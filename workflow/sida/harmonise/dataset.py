"""One data set, examined. A collection's rows and a single file take this same path."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.core import columns
from sida.core.blocks import Matrix
from sida.core.covariates import covariate_values, trend_values
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.ledger import Action
from sida.core.measured import MEASURED
from sida.core.messages import choices, counted, listed, option
from sida.harmonise.genes import Genes, in_capitals, name_genes
from sida.harmonise.identity import in_species, without_doubles
from sida.harmonise.scale import LOG_BASES
from sida.harmonise.values import counts_slot, linear_values, slot_genes
from sida.io.rewrite import Rewriter
from sida.io.sheet import Dataset, several
from sida.labels.table import IN_MEMORY, LabelTable

GROUPINGS = ("categorical", "string", "bytes", "boolean", "integer", "floating")
"""The kinds of column that may hold a condition."""


@dataclass
class Examined:
    """A part is None where it was refused, so that the other parts can still be checked."""

    dataset: Dataset
    barcodes: pd.Index
    values: Matrix | None = None
    uncut: Matrix | None = None
    """`values`, before they were cut to the genes that all data sets share."""
    narrow: bool = False
    filled: np.ndarray | None = None
    """Whether each cell has a value."""
    genes: Genes | None = None
    batches: pd.Categorical | None = None
    originals: pd.Categorical | None = None
    types: pd.Categorical | None = None
    conditions: pd.Categorical | None = None
    order: list[str] = field(default_factory=list)
    """Of the conditions, if their column is ordered."""
    trend: np.ndarray | None = None
    """The number that each cell's condition stands for, if their column is numeric or ordered."""
    covariates: dict[str, pd.Series] = field(default_factory=dict)
    samples: pd.Categorical | None = None
    studies: pd.Categorical | None = None
    datasets: pd.Categorical | None = None
    """Of an atlas that sida has joined, with its table of who `measured` each column."""
    measured: pd.DataFrame | None = None
    factors: dict[str, pd.Categorical] = field(default_factory=dict)
    """The batch columns that make up `batches`."""
    undeclared: dict[str, pd.Categorical] = field(default_factory=dict)
    """Other columns that have one value in each batch. They are checked, and reach no method."""
    kind: str = ""
    """Of the values, as they were stored."""
    original: AnnData | None = None
    rewriter: Rewriter | None = None
    embeddings: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [self.dataset.name] if self.datasets is None else [*self.datasets.categories]

    @property
    def labellers(self) -> pd.Categorical | None:
        return self.datasets if self.studies is None else self.studies


def examine(
    adata: AnnData,
    dataset: Dataset,
    table: LabelTable,
    findings: Findings,
    unique: bool = True,
    alone: bool = True,
) -> Examined:
    """With `unique`, no id may repeat within a batch. An atlas `alone` keeps its data sets."""
    if dataset.slot is None and dataset.values == "auto":
        dataset = replace(dataset, slot=counts_slot(adata, dataset.source, findings))
    name, source, obs = dataset.name, dataset.source, columns.loaded(adata.obs)
    part, record = Examined(dataset, obs.index), adata.varm.get(MEASURED)
    if alone and dataset.slot != "raw" and isinstance(record, pd.DataFrame) and "dataset" in obs:
        datasets = columns.as_text(obs["dataset"])
        if datasets.categories.isin(record.columns).all():
            part.datasets, part.measured = datasets, record[datasets.categories]
    with findings.collecting():
        if dataset.study_column:
            part.studies = columns.batch_column(obs, dataset.study_column, source, "study")
    with findings.collecting():
        if dataset.sample_column:
            part.samples = columns.batch_column(obs, dataset.sample_column, source, "sample")
    with findings.collecting():
        part.factors = _factors(obs, dataset)
        parts = [*part.factors.values()] or [columns.constant(dataset.batch or name, len(obs))]
        part.batches = columns.combined(parts if part.studies is None else [*parts, part.studies])
        declared = [*part.factors, *dataset.cell_columns]
        part.undeclared = _batch_level_columns(obs, part.batches, declared)
        if unique:
            _refuse_repeats(part.barcodes, part.batches, source)
    with findings.collecting():
        part.originals = part.types = columns.constant("", len(obs))
        if dataset.label_column:
            part.types = None
            part.originals = columns.label_column(obs, dataset.label_column, source)
            part.types = _types(part, part.originals, table, findings)
    with findings.collecting():
        if dataset.condition_column:
            part.conditions = columns.condition_column(obs, dataset.condition_column, source)
            stored = columns.stored_column(obs, dataset.condition_column, source, "condition")
            part.trend = trend_values(stored)
            if isinstance(stored.dtype, pd.CategoricalDtype) and stored.cat.ordered:
                part.order = list(map(columns.text_of, stored.cat.categories))
        elif dataset.condition:
            part.conditions = columns.constant(dataset.condition, len(obs))
    for key in several(dataset.covariate_column, obs.columns):
        with findings.collecting():
            stored = columns.stored_column(obs, key, source, "covariate")
            part.covariates[key] = covariate_values(stored)
    with findings.collecting():
        var = slot_genes(adata, dataset.slot)
        part.genes = name_genes(var, name, findings, dataset.gene_column, dataset.gene_id_column)
        if dataset.gene_case == "upper":
            part.genes = in_capitals(part.genes, name, findings)
    with findings.collecting():
        part.values, kind, part.filled = linear_values(
            adata, source, dataset.slot, dataset.values, findings
        )
        part.kind = kind
        if kind == "normalised" and part.conditions is not None:
            findings.caveat(
                f"{source}: its values are taken for normalised ones, so no gene can be tested. "
                f"If they are counts with fractions, set {option('values')} to counts."
            )
        action: Action = "converted" if kind in LOG_BASES else "kept"
        reason = (
            f"{'detected' if dataset.values == 'auto' else 'declared'} in {dataset.slot or 'X'}"
        )
        findings.ledger.add(name, "values", action, kind, "linear", cells=len(obs), reason=reason)
        if part.genes:
            part.genes = without_doubles(part.genes, part.values, name, findings)
            if dataset.orthologues:
                part.genes = in_species(part.genes, dataset.orthologues, name, findings)
        genes = sum(map(bool, part.genes.symbols)) if part.genes else part.values.shape[1]
        findings.notes.append(
            f"{source}: {counted(len(obs), 'cell')}, {counted(genes, 'gene')}, {kind} values."
        )
    return part


def _types(
    part: Examined, originals: pd.Categorical, table: LabelTable, findings: Findings
) -> pd.Categorical:
    """A study that the table names is read by its own rows, and any other by its data set's."""
    name, scopes = part.dataset.name, {scope for scope, _ in table.types}
    studies = columns.constant(name, len(originals)) if part.labellers is None else part.labellers
    studies = columns.recode(studies, dict.fromkeys(set(studies.categories) - scopes, name))
    pieces = [
        table.apply(
            scope,
            originals[studies == scope].remove_unused_categories(),
            findings,
            part.dataset.unlabelled.split("|"),
        )
        for scope in studies.categories
    ]
    return columns.joined(pieces)[np.argsort(np.argsort(studies.codes, kind="stable"))]


def check_scopes(
    table: LabelTable, datasets: list[str], parts: list[Examined], findings: Findings
) -> None:
    inner = (part.labellers.categories for part in parts if part.labellers is not None)
    names = [*datasets, *chain.from_iterable(inner)]
    for scope in sorted({scope for scope, _ in table.types} - {"", *names}):
        fix = choices(scope, names) if names else "Name the column of studies with --study."
        findings.warnings.append(
            f"{table.path or IN_MEMORY}: no data set is named {scope!r}, so its rows are unused. "
            + fix
        )


def _factors(obs: pd.DataFrame, dataset: Dataset) -> dict[str, pd.Categorical]:
    """Beside other columns, `dataset` stands for the data set's name."""
    names = several(dataset.batch_column, obs.columns)
    return {
        name: columns.constant(dataset.name, len(obs))
        if name == "dataset" and name not in obs and len(names) > 1
        else columns.batch_column(obs, name, dataset.source)
        for name in names
    }


def _batch_level_columns(
    obs: pd.DataFrame, batches: pd.Categorical, declared: list[str]
) -> dict[str, pd.Categorical]:
    taken, found = {name.casefold() for name in declared}, {}
    first = np.unique(batches.codes, return_index=True)[1][batches.codes]
    for name, values in obs.items():
        if str(name).casefold() not in taken and pd.api.types.infer_dtype(values) in GROUPINGS:
            codes = pd.factorize(values)[0]
            if (codes == codes[first]).all():
                found[str(name)] = columns.as_text(values)
    return found


def _refuse_repeats(barcodes: pd.Index, batches: pd.Categorical, source: str) -> None:
    if barcodes.is_unique:
        return
    repeated = barcodes[pd.MultiIndex.from_arrays([batches, barcodes]).duplicated()]
    if len(repeated):
        raise InputError(
            f"{source}: cell ids repeat within one batch ({listed(repeated.unique(), 3)}). Remove "
            "the copies, or name the batch column that tells them apart."
        )


def flag_empty_cells(part: Examined, findings: Findings) -> np.ndarray:
    """Mark the cells without expression. They keep their rows, but must not teach a type."""
    assert part.filled is not None
    empty = ~part.filled
    for barcode in part.barcodes[empty]:
        reason = "no counts in the genes used; left unlabelled"
        findings.ledger.add(part.dataset.name, "cell", "kept", barcode, cells=1, reason=reason)
    if empty.any():
        findings.warnings.append(
            f"{part.dataset.name}: no counts in the genes used for "
            f"{counted(int(empty.sum()), 'cell')} ({listed(part.barcodes[empty], 3)}). They keep "
            "their rows, without a label. Filter them out beforehand."
        )
    return empty
