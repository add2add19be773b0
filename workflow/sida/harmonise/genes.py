"""The genes of one data set: symbols, stable ids, repeats, and rows that are not genes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.columns import as_text, column, strings
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import counted, listed
from sida.io.formats.orientation import ENSEMBL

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
            "position. Name the column of symbols as gene_column, if there is one."
        )
    ids = _ids(var, index, dataset, gene_id_column)
    symbols = _symbols(var, index, ids, dataset, gene_column)
    left_out = _other_features(var)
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
    if other := sum(reason.startswith("feature type") for reason in left_out.values()):
        findings.notes.append(
            f"{dataset}: left out {counted(other, 'feature')} that are not genes."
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
    return match[1] if (match := ENSEMBL.fullmatch(name)) else name


def mostly_ensembl(names: Sequence[str] | np.ndarray) -> bool:
    return sum(bool(ENSEMBL.fullmatch(name)) for name in names) > len(names) / 2


def _ids(var: pd.DataFrame, index: list[str], dataset: str, name: str | None) -> list[str]:
    if name:
        return [_unversioned(text) for text in column(var, name, dataset, "gene id")]
    texts = (values for _, values in var.items() if not pd.api.types.is_numeric_dtype(values))
    for names in (index, *(list(as_text(values)) for values in texts)):
        if mostly_ensembl(names):
            return [_unversioned(text) if ENSEMBL.fullmatch(text) else "" for text in names]
    return [""] * len(index)


def _symbols(
    var: pd.DataFrame, index: list[str], ids: list[str], dataset: str, name: str | None
) -> list[str]:
    if name is None and mostly_ensembl(index):
        known = {str(found).casefold(): str(found) for found in var.columns}
        name = next((known[usual] for usual in SYMBOL_COLUMNS if usual in known), None)
    names = list(column(var, name, dataset, "gene")) if name else index
    return [_unversioned(text) or stable for text, stable in zip(names, ids, strict=True)]


def _other_features(var: pd.DataFrame) -> dict[int, str]:
    """Antibody, guide and peak rows of a 10x matrix, with the reason to leave them out."""
    kinds = as_text(var["feature_types"]) if "feature_types" in var else []
    if "Gene Expression" not in set(kinds):
        return {}
    return {
        at: f"feature type {kind!r}" for at, kind in enumerate(kinds) if kind != "Gene Expression"
    }


def take_genes(
    matrix: sparse.csr_matrix, keys: list[str], wanted: list[str], dataset: str, findings: Findings
) -> sparse.csr_matrix:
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
    taken = matrix @ picker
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
