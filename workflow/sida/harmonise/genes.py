"""The genes of one data set: symbols, stable ids, repeats, and rows that are not genes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.blocks import Matrix, lazily
from sida.core.columns import as_text, column, strings
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import counted, listed, option
from sida.io.formats.names import ENSEMBL, GENOME, KIND_COLUMN, NOT_GENES, OTHER_KINDS

SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol", "gene")
MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
DATE = re.compile(
    rf"\d\d?-{MONTH}(-\d+)?|{MONTH}-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{2,4}}"
)


@dataclass(frozen=True)
class Genes:
    """What each column of a matrix is. A column that is left out has neither name."""

    symbols: list[str]
    """The id again, where no symbol is known."""
    ids: list[str]
    """"" where no id is known."""

    @property
    def has_ids(self) -> bool:
        return sum(map(bool, self.ids)) > sum(map(bool, self.symbols)) / 2

    def keys(self, by_id: bool) -> list[str]:
        """The name under which each column is matched, or "" for one that is left out."""
        if not by_id:
            return self.symbols
        return [stable or symbol for symbol, stable in zip(self.symbols, self.ids, strict=True)]


def name_genes(
    var: pd.DataFrame,
    dataset: str,
    findings: Findings,
    gene_column: str | None = None,
    gene_id_column: str | None = None,
) -> Genes:
    index = strings(as_text(var.index)).tolist()
    if index == [str(number) for number in range(len(index))] and not gene_column:
        findings.warnings.append(
            f"{dataset}: the genes are numbered, not named, so they match other data only by "
            f"position. If a column holds their symbols, name it with {option('gene_column')}."
        )
    ids = _ids(var, index, dataset, gene_id_column)
    symbols = _symbols(var, index, ids, dataset, gene_column)
    symbols, left_out = _without_genomes(symbols), _other_features(var, symbols)
    other = list(left_out)
    dates = []
    for at, symbol in enumerate(symbols):
        if DATE.fullmatch(symbol):
            dates.append(symbol)
            symbols[at] = ids[at]
            if not ids[at]:
                left_out[at] = "a spreadsheet turned its name into a date"
        elif not symbol:
            left_out[at] = "it has no name"
    if dates:
        findings.warnings.append(
            f"{dataset}: {counted(len(dates), 'gene name')} became dates in a spreadsheet "
            f"({listed(dates)}). Those without an id are left out, as '1-Mar' could be MARCH1 or "
            "MARC1. Export the names again as text."
        )
    for at, name in enumerate(index):
        if at in left_out:
            findings.ledger.add(dataset, "gene", "dropped", name, reason=left_out[at])
            symbols[at] = ids[at] = ""
        elif symbols[at] != name:
            reason = "its id, without a version" if symbols[at] == ids[at] else "its symbol"
            findings.ledger.add(dataset, "gene", "renamed", name, symbols[at], reason=reason)
    if other:
        findings.notes.append(
            f"{dataset}: left out {counted(len(other), 'feature')} that are not genes "
            f"({listed((index[at] for at in other), 3)})."
        )
    if not any(symbols):
        raise InputError(
            f"{dataset}: no column of the matrix is a named gene. Check the gene list."
        )
    return Genes(symbols, ids)


def in_capitals(genes: Genes, dataset: str, findings: Findings) -> Genes:
    """The symbols as human ones are spelled. The ids go: another species' match nothing."""
    for symbol in genes.symbols:
        if symbol != symbol.upper():
            findings.ledger.add(
                dataset, "gene", "renamed", symbol, symbol.upper(), reason="gene_case: upper"
            )
    return Genes([symbol.upper() for symbol in genes.symbols], [""] * len(genes.ids))


def _unversioned(name: str) -> str:
    # Only ids lose their suffix: AL627309.1 and AL627309.2 are different genes.
    return match[1] if (match := ENSEMBL.fullmatch(_unprefixed(name))) else name


def _unprefixed(name: str) -> str:
    return match[2] if (match := GENOME.fullmatch(name)) else name


def _without_genomes(symbols: list[str]) -> list[str]:
    """A name that two genomes share keeps its prefix in all but the first."""
    genomes: dict[str, str] = {}
    matches = [GENOME.fullmatch(symbol) for symbol in symbols]
    if sum(map(bool, matches)) <= len(symbols) / 2:
        return symbols
    return [
        m[2] if m and genomes.setdefault(m[2], m[1]) == m[1] else s
        for m, s in zip(matches, symbols, strict=True)
    ]


def mostly_ensembl(names: Sequence[str] | np.ndarray) -> bool:
    return sum(bool(ENSEMBL.fullmatch(_unprefixed(name))) for name in names) > len(names) / 2


def _ids(var: pd.DataFrame, index: list[str], dataset: str, name: str | None) -> list[str]:
    if name:
        return [_unversioned(text) for text in column(var, name, dataset, "gene id")]
    texts = (values for _, values in var.items() if not pd.api.types.is_numeric_dtype(values))
    for names in (index, *(list(as_text(values)) for values in texts)):
        if mostly_ensembl(names):
            return [
                _unversioned(text) if ENSEMBL.fullmatch(_unprefixed(text)) else "" for text in names
            ]
    return [""] * len(index)


def _symbols(
    var: pd.DataFrame, index: list[str], ids: list[str], dataset: str, name: str | None
) -> list[str]:
    if name is None and mostly_ensembl(index):
        known = {str(found).casefold(): str(found) for found in var.columns}
        name = next((known[usual] for usual in SYMBOL_COLUMNS if usual in known), None)
    names = list(column(var, name, dataset, "gene")) if name else index
    return [_unversioned(text) or stable for text, stable in zip(names, ids, strict=True)]


def _other_features(var: pd.DataFrame, symbols: list[str]) -> dict[int, str]:
    """The rows that are not genes, by their name or their declared kind, with the reason."""
    found = {
        at: why
        for why, name in NOT_GENES.items()
        for at, s in enumerate(symbols)
        if name.fullmatch(s)
    }
    for name, values in var.items():
        if KIND_COLUMN.fullmatch(str(name)):
            kinds = as_text(values)
            if "Gene Expression" in kinds.categories:
                other = [kind for kind in kinds.categories if kind not in ("Gene Expression", "")]
            else:
                other = [kind for kind in kinds.categories if kind.casefold() in OTHER_KINDS]
            found |= {
                at: f"feature type {kinds[at]!r}"
                for at in np.flatnonzero(kinds.isin(other)).tolist()
            }
    return found


def take_genes(
    matrix: Matrix, keys: list[str], wanted: list[str], dataset: str, findings: Findings
) -> Matrix:
    """The wanted genes, in that order. Columns with the same key are summed."""
    if keys == wanted:
        return matrix
    position = {key: number for number, key in enumerate(wanted)}
    used = [at for at, key in enumerate(keys) if key in position]
    repeats = {key: count for key, count in Counter(keys[at] for at in used).items() if count > 1}
    for key, count in repeats.items():
        findings.ledger.add(dataset, "gene", "merged", key, key, reason=f"sum of {count} repeats")
    if repeats:
        findings.notes.append(f"{dataset}: summed the repeats of {listed(repeats)}.")
    picker = sparse.csr_matrix(
        (np.ones(len(used), dtype=np.float32), (used, [position[keys[at]] for at in used])),
        shape=(len(keys), len(wanted)),
    )
    return lazily(matrix, partial(picked, picker), len(wanted))


def picked(picker: sparse.csr_matrix, block: sparse.csr_matrix | np.ndarray) -> sparse.csr_matrix:
    taken = sparse.csr_matrix(block) @ picker
    taken.sort_indices()
    return taken


def distinct_symbols(genes: Genes, dataset: str, findings: Findings) -> list[str]:
    """Symbols, with the id added where genes with different ids share one."""
    counts = Counter(genes.symbols)
    names = []
    for symbol, stable in zip(genes.symbols, genes.ids, strict=True):
        names.append(f"{symbol}_{stable}" if counts[symbol] > 1 and stable else symbol)
        if names[-1] != symbol:
            reason = "another id has the same symbol"
            findings.ledger.add(dataset, "gene", "renamed", symbol, names[-1], reason=reason)
    return names
