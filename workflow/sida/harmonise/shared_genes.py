"""The genes of all data sets under common names, and which data set measured which."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress

import pandas as pd

from sida.core.findings import Findings
from sida.core.messages import listed, option
from sida.harmonise.gene_tables import species_of
from sida.harmonise.genes import Genes
from sida.harmonise.identity import with_common_names


@dataclass(frozen=True)
class Shared:
    keys: dict[str, list[str]]
    """For each data set, the name under which each of its columns is matched."""
    wanted: list[str]
    """The keys of `genes`."""
    genes: Genes
    """Every gene of any data set."""
    measured: pd.DataFrame
    """Genes × data sets."""

    def in_all(self, but: Collection[str] = ()) -> tuple[list[str], pd.DataFrame]:
        """The keys and table of the genes that all data sets measured, `but` for some."""
        kept = self.measured.drop(columns=list(but)).all(axis=1).tolist()
        genes = Genes(*(list(compress(each, kept)) for each in vars(self.genes).values()))
        return list(compress(self.wanted, kept)), gene_table(genes)


def gene_table(genes: Genes) -> pd.DataFrame:
    var = pd.DataFrame(index=pd.Index(genes.symbols, dtype=object))
    if any(genes.ids):
        var["gene_id"] = pd.Series(genes.ids, var.index, dtype=object)
    return var


def share_genes(datasets: Mapping[str, Genes], floor: int, findings: Findings) -> Shared:
    """Match on stable ids if every data set has them, and what is left on symbols."""
    by_id = all(genes.has_ids for genes in datasets.values())
    datasets = with_common_names(datasets, findings)
    ids_in_all = set.intersection(*(set(g.ids) for g in datasets.values())) if by_id else set()
    keys = {
        name: [i if i and i in ids_in_all else s for s, i in zip(g.symbols, g.ids, strict=True)]
        for name, g in datasets.items()
    }
    symbol_of: dict[str, str] = {}
    ids_of: dict[str, set[str]] = defaultdict(set)
    for name, genes in datasets.items():
        _note_repeats(keys[name], name, findings)
        for key, symbol, stable in zip(keys[name], genes.symbols, genes.ids, strict=True):
            if key and symbol_of.setdefault(key, symbol) != symbol:
                reason = f"the same id, {key}"
                findings.ledger.add(name, "gene", "renamed", symbol, symbol_of[key], reason=reason)
            if stable:
                ids_of[key].add(stable)
    wanted = list(symbol_of)
    if len(keys) > 1:  # one data set keeps its order, which spares a copy of its matrix
        wanted.sort(key=lambda key: (symbol_of[key], key))
    measured = pd.DataFrame({name: pd.Index(wanted).isin(own) for name, own in keys.items()})
    ids = [next(iter(ids_of[key])) if len(ids_of[key]) == 1 else "" for key in wanted]
    plain = [symbol_of[key] for key in wanted]
    symbols = _distinct(plain, ids, measured.all(axis=1).tolist())
    findings.ledger.rename_genes("", plain, symbols, "another id has the same symbol")
    measured.index = pd.Index(symbols, dtype=object)
    _report(keys, measured, floor, by_id, findings)
    return Shared(keys, wanted, Genes(symbols, ids), measured)


def _note_repeats(keys: list[str], dataset: str, findings: Findings) -> None:
    repeats = {key: count for key, count in Counter(keys).items() if key and count > 1}
    for key, count in repeats.items():
        findings.ledger.add(dataset, "gene", "merged", key, key, reason=f"sum of {count} repeats")
    if repeats:
        findings.notes.append(f"{dataset}: summed the repeats of {listed(repeats)}.")


def _distinct(symbols: list[str], ids: list[str], shared: list[bool]) -> list[str]:
    """Genes of one symbol gain their ids, but for the only one that all data sets have."""
    anywhere, everywhere = Counter(symbols), Counter(compress(symbols, shared))
    return [
        f"{symbol}_{stable or 'other'}" if (everywhere if own else anywhere)[symbol] > 1 else symbol
        for symbol, stable, own in zip(symbols, ids, shared, strict=True)
    ]


def _report(
    keys: Mapping[str, list[str]],
    measured: pd.DataFrame,
    floor: int,
    by_id: bool,
    findings: Findings,
) -> None:
    lacking = (~measured).sum(axis=1)
    sizes, costs, count = measured.sum(), (~measured[lacking == 1]).sum(), (lacking == 0).sum()
    if len(keys) > 1:
        title = f"{count:,} shared genes of {len(measured):,}, matched by "
        table = pd.DataFrame({"genes": sizes, "costs (shared by all others)": costs})
        findings.tables[title + ("id" if by_id else "symbol")] = table.to_string()
    worst = max(keys, key=lambda name: (costs[name], -sizes[name]))
    if count >= max(floor, 1):
        return
    problem = f"The data sets share {count:,} genes, and min_genes is {floor:,}."
    others = [name for name in keys if name != worst]
    if not others:
        findings.errors.append(f"{problem} Use a file with more genes, or lower min_genes.")
        return
    own, theirs = (sorted(set(keys[name]) - {""}) for name in (worst, others[0]))
    fix = (
        f"One is mouse and the other human: in the rows of one species, write the other's name in "
        f"{option('orthologues')}."
        if {species_of(own), species_of(theirs)} == {"human", "mouse"}
        else "If one has ids and the other symbols, set gene_column; for another species, give an "
        "orthologue table; otherwise use a less filtered file or lower min_genes."
    )
    findings.errors.append(
        f"{problem} {worst} costs {costs[worst]:,}: it has {listed(own, 3)}, and {others[0]} has "
        f"{listed(theirs, 3)}. {fix}"
    )
