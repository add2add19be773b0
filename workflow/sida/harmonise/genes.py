"""The genes of one data set: symbols, stable ids, repeats, and rows that are not genes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.blocks import Matrix, lazily
from sida.core.columns import as_text, column, strings
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import counted, listed, option
from sida.harmonise.gene_tables import species_of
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


def name_genes(
    var: pd.DataFrame,
    dataset: str,
    findings: Findings,
    gene_column: str | None = None,
    gene_id_column: str | None = None,
) -> Genes:
    index = strings(as_text(var.index)).tolist()
    split = split_names(index)
    ids = _ids(var, split, dataset, gene_id_column)
    symbols = split.symbols
    if name := gene_column or _symbol_column(var, split):
        given = split_names(column(var, name, dataset, "gene")).symbols
        symbols = [text or stable for text, stable in zip(given, ids, strict=True)]
        if not gene_column:
            symbols = [text or own for text, own in zip(symbols, split.symbols, strict=True)]
    elif not any(ids) and index == [str(number) for number in range(len(index))]:
        findings.warnings.append(
            f"{dataset}: the genes are numbered, not named, so they match other data only by "
            f"position. If a column holds their symbols, name it with {option('gene_column')}."
        )
    elif all(map(str.isdecimal, index)):
        symbols = [stable or text for text, stable in zip(symbols, ids, strict=True)]
    symbols, left_out = _without_genomes(symbols), _other_features(var, symbols, ids)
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
    symbols = [symbol.upper() for symbol in genes.symbols]
    findings.ledger.rename_genes(dataset, genes.symbols, symbols, "gene_case: upper")
    return Genes(symbols, [""] * len(symbols))


def split_names(names: Iterable[str]) -> Genes:
    """The symbol and id in each of `ENSG….7`, `TP53_ENSG…`, `ENSG…|TP53`, `TP53 (ENSG…)`."""
    # Only ids lose their suffix: AL627309.1 and AL627309.2 are different genes.
    genes = Genes([], [])
    for name in names:
        stable = ""
        if "ENS" in name.upper() and (match := ENSEMBL.search(name)):
            own = prefixed[2] if (prefixed := GENOME.fullmatch(name)) else name
            stable = match[1].upper()
            name = own.replace(match[0], "").strip(" \t_-.:;,|/()[]") or stable
        genes.symbols.append(name)
        genes.ids.append(stable)
    return genes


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


def _ids(var: pd.DataFrame, index: Genes, dataset: str, name: str | None) -> list[str]:
    if name:
        given = split_names(column(var, name, dataset, "gene id"))
        return [stable or text for text, stable in zip(given.symbols, given.ids, strict=True)]
    texts = (values for _, values in var.items() if not pd.api.types.is_numeric_dtype(values))
    for names in chain([index], (split_names(as_text(values)) for values in texts)):
        if 2 * sum(map(bool, names.ids)) > len(var):
            return names.ids
    if {"feature_id", "feature_name"} <= set(var):  # CELLxGENE's, which a fly's are in too
        return ["" if text.isdecimal() else text for text in as_text(var["feature_id"])]
    return index.ids


def _symbol_column(var: pd.DataFrame, index: Genes) -> str | None:
    """Any of a usual name beside ids or numbers, and CELLxGENE's beside all but symbols."""
    known = {str(found).casefold(): str(found) for found in var.columns}
    bare = (n == i or n.isdecimal() for n, i in zip(index.symbols, index.ids, strict=True))
    if sum(bare) > len(var) / 2:
        return next((known[usual] for usual in SYMBOL_COLUMNS if usual in known), None)
    name = known.get("feature_name")
    return name if name and species_of(index.symbols) is None else None


def _other_features(var: pd.DataFrame, symbols: list[str], ids: list[str]) -> dict[int, str]:
    """The rows that are not genes, by their name or their declared kind, with the reason."""
    found = {
        at: why
        for why, name in NOT_GENES.items()
        for at, s in enumerate(symbols)
        if name.fullmatch(s) and not ENSEMBL.fullmatch(ids[at])
    }
    for name, values in var.items():
        if KIND_COLUMN.fullmatch(str(name)):
            kinds = as_text(values)
            if "Gene Expression" in kinds.categories:
                other = [kind for kind in kinds.categories if kind not in ("Gene Expression", "")]
            else:
                other = list(filter(OTHER_KINDS.fullmatch, kinds.categories))
            found |= {
                at: f"feature type {kinds[at]!r}"
                for at in np.flatnonzero(kinds.isin(other)).tolist()
            }
    return found


def take_genes(matrix: Matrix, keys: list[str], wanted: list[str]) -> Matrix:
    """The wanted genes, in that order. Columns with the same key are summed."""
    if keys == wanted:
        return matrix
    position = {key: number for number, key in enumerate(wanted)}
    used = [at for at, key in enumerate(keys) if key in position]
    ones, columns = np.ones(len(used), matrix.dtype), [position[keys[at]] for at in used]
    picker = sparse.csr_matrix((ones, (used, columns)), shape=(len(keys), len(wanted)))
    return lazily(matrix, partial(_picked, picker), len(wanted))


def _picked(picker: sparse.csr_matrix, block: sparse.csr_matrix) -> sparse.csr_matrix:
    (taken := block @ picker).sort_indices()
    return taken
