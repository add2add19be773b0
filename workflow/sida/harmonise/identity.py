"""Which names are one gene: within a file, between data sets, and between mouse and human."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import compress, filterfalse

import numpy as np
from scipy import sparse

from sida.core.blocks import Matrix, over
from sida.core.findings import Findings
from sida.core.messages import listed, option
from sida.harmonise.gene_tables import nomenclature, orthologues_in, species_of
from sida.harmonise.genes import Genes
from sida.io.formats.names import ENSEMBL

NO_CHANCE = 7
"""If so many cells should express both of two columns, none does by chance once in 1,000."""


def identities(genes: Genes) -> list[str]:
    """For each column, its current symbol, or else its id, or else its name."""
    symbol = nomenclature(species_of(genes.symbols)).symbol
    return [
        name and (symbol(name, stable) or stable or name)
        for name, stable in zip(genes.symbols, genes.ids, strict=True)
    ]


def _expressing(pairs: np.ndarray, block: sparse.csr_matrix) -> np.ndarray:
    """For each pair of columns, the cells that express the first, the second, and both."""
    both = block[:, pairs.ravel()].sign()
    first, second = both[:, ::2], both[:, 1::2]
    return np.vstack([each.sum(axis=0).A1 for each in (first, second, first.multiply(second))])


def without_doubles(genes: Genes, values: Matrix, dataset: str, findings: Findings) -> Genes:
    """Give one name to the columns that an outer join has made of one gene.

    Those with different ids, or that one cell expresses both of, come from one annotation, which
    held them for two genes. They stay so.
    """
    if all(stable or not name for name, stable in zip(genes.symbols, genes.ids, strict=True)):
        return genes
    columns, symbols, ids = defaultdict(list), list(genes.symbols), list(genes.ids)
    for at, identity in enumerate(named := identities(genes)):
        columns[identity].append(at)
    pairs = [
        (at, best)
        for own in columns.values()
        if len(own) > 1 and len({ids[at] for at in own} - {""}) <= 1
        for best in [min(own, key=lambda at: _rank(symbols[at], named[at]))]
        for at in own
        if symbols[at] != symbols[best]
    ]
    if not pairs:
        return genes
    counted = over(values, partial(_expressing, np.array(pairs)))
    first, second, both = np.sum([own for _, own in counted], axis=0)
    if both.any() and (first / values.shape[0] * second)[both == 0].sum() < NO_CHANCE:
        return genes  # no join, only rare genes
    for at, best in compress(pairs, both == 0):
        reason = "the same gene, in other cells"
        findings.ledger.add(dataset, "gene", "renamed", symbols[at], symbols[best], reason=reason)
        symbols[at] = symbols[best]
        ids[at] = ids[best] = ids[at] or ids[best]
    return Genes(symbols, ids)


def _rank(name: str, identity: str) -> tuple[bool, bool]:
    """Of the user's own names for a gene, the current symbol comes first, and the id last."""
    return bool(ENSEMBL.fullmatch(name)), name != identity


def with_common_names(datasets: Mapping[str, Genes], findings: Findings) -> dict[str, Genes]:
    """Give a gene one name in all data sets. A name that they all use stays, however old."""
    held = {dataset: set(genes.symbols) for dataset, genes in datasets.items()}
    everywhere = set.intersection(*held.values())
    if all(own == everywhere for own in held.values()):
        return dict(datasets)
    pairs = [p for g in datasets.values() for p in zip(g.symbols, g.ids, strict=True) if p[1]]
    id_of = dict(reversed(pairs))  # one data set's pair of symbol and id serves the others too
    symbol_of = {stable: name for name, stable in reversed(pairs) if name != stable}
    names, seen = defaultdict(list), everywhere | {""}
    for genes in datasets.values():
        symbol = nomenclature(species_of(genes.symbols)).symbol
        for name in filterfalse(seen.__contains__, genes.symbols):
            lent = symbol_of.get(name, name)
            names[symbol(lent, stable := id_of.get(lent, "")) or stable or lent].append(name)
            seen.add(name)
    renamed: dict[str, dict[str, str]] = {dataset: {} for dataset in datasets}
    for identity, group in names.items():
        for dataset in datasets if len(group) > 1 else ():
            best = min(group, key=partial(_rank, identity=identity))
            if len(own := held[dataset].intersection(group)) == 1 and best not in own:
                renamed[dataset][old := own.pop()] = best
                reason = "another data set's name for this gene"
                findings.ledger.add(dataset, "gene", "renamed", old, best, reason=reason)
    return {
        dataset: Genes([renamed[dataset].get(name, name) for name in genes.symbols], genes.ids)
        for dataset, genes in datasets.items()
    }


def positions_in(known: Genes, genes: Genes) -> np.ndarray:
    """Each column's position among `known`, or -1: by id, or else name, or else current symbol."""
    by_id = {stable: at for at, stable in enumerate(known.ids) if stable}
    positions = np.array([by_id.get(stable, -1) for stable in genes.ids], dtype=int)
    taken = set(positions.tolist())
    for naming in (lambda each: each.symbols, identities):
        left = [at for at in np.flatnonzero(positions < 0).tolist() if genes.symbols[at]]
        if not left:
            break
        names, theirs = naming(genes), naming(known)
        # Of two known columns that are now one gene, that which has its current symbol counts.
        by_name = {name: at for at, name in enumerate(theirs)}
        by_name |= {name: at for at, name in enumerate(known.symbols) if name == theirs[at]}
        for column in left:
            at = by_name.get(names[column], -1)
            if not (genes.ids[column] and at in taken):  # under another id, it is another gene
                positions[column] = at
    return positions


def as_orthologues(genes: Genes, species: str | None, levels: Mapping[str, float]) -> Genes:
    """Mouse genes as human ones, or the reverse. Any others are returned as they are.

    A gene with several orthologues takes that of the highest level, and one with none keeps its
    name. Several genes can take one name, as Ins1 and Ins2 do.
    """
    if species is None or species_of(genes.symbols) in (species, None):
        return genes
    table = orthologues_in(species)
    symbols = [
        max(table.get(identity, [name]), key=lambda each: levels.get(each, -1))
        for name, identity in zip(genes.symbols, identities(genes), strict=True)
    ]
    return Genes(symbols, [""] * len(symbols))


def in_species(genes: Genes, species: str, dataset: str, findings: Findings) -> Genes:
    """A data set's genes as their orthologues, with each renaming in the ledger."""
    if species_of(genes.symbols) is None:
        findings.errors.append(
            f"{dataset}: its genes ({listed(genes.symbols, 3)}) are neither human nor mouse. In "
            f"place of {option('orthologues')}, name a table of your own in the config."
        )
    renamed = as_orthologues(genes, species, {})
    findings.ledger.rename_genes(dataset, genes.symbols, renamed.symbols, f"{species} orthologue")
    return renamed
