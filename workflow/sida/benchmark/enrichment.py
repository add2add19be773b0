"""Gene sets that are over-represented among the leading genes of a ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from sida.core.errors import InputError, refusing
from sida.io.delimited import opened

TOP = 100
"""The key genes of a type are this many leading ones of its ranking."""
SMALLEST_SET, LARGEST_SET = 5, 500
TERMS = 20


@dataclass(frozen=True)
class GeneSet:
    term: str
    description: str
    genes: frozenset[str]
    """In upper case: symbols are matched without regard to case."""


def read_gmt(path: str | Path) -> list[GeneSet]:
    """A GMT file, plain or gzipped: a name, a description and genes on each line, between tabs."""
    with refusing(path, "Give a GMT file."), opened(Path(path)) as file:
        text = file.read()
    sets = []
    for number, line in enumerate(text.splitlines(), start=1):
        fields = [field.strip() for field in line.split("\t")]
        if not any(fields):
            continue
        if len(fields) < 3:
            raise InputError(
                f"{path}, line {number}, is not GMT. "
                "Each line needs a name, a description and genes, between tabs."
            )
        genes = frozenset(gene.upper() for gene in fields[2:] if gene)
        sets.append(GeneSet(fields[0], fields[1], genes))
    if not sets:
        raise InputError(f"{path} holds no gene sets. Give a GMT file.")
    return sets


def _test(hits: Sequence[str], sets: Sequence[GeneSet], background: int) -> pd.DataFrame:
    """One-sided hypergeometric tests of every set, which must lie within the background."""
    spelling = {gene.upper(): gene for gene in hits}
    shared = [[name for key, name in spelling.items() if key in each.genes] for each in sets]
    overlap = np.array([len(genes) for genes in shared])
    sizes = np.array([len(each.genes) for each in sets])
    # Thousands of sets have only a few hundred distinct pairs of counts, and the tail is slow.
    pairs, inverse = np.unique(np.stack([overlap, sizes]), axis=1, return_inverse=True)
    p_values = stats.hypergeom.sf(pairs[0] - 1, background, pairs[1], len(spelling))[inverse]
    return pd.DataFrame(
        {
            "term": [each.term for each in sets],
            "description": [each.description for each in sets],
            "overlap": overlap,
            "term_size": sizes,
            "list_size": len(spelling),
            "background_size": background,
            "fold_enrichment": overlap / len(spelling) / (sizes / background),
            "p_value": p_values,
            "adjusted_p_value": stats.false_discovery_control(np.clip(p_values, 0, 1)),
            "genes": [",".join(genes) for genes in shared],
        }
    )


def tested_sets(gene_sets: Sequence[GeneSet], genes: Iterable[str]) -> list[GeneSet]:
    """Each set's part among these genes, if its size is within bounds."""
    background = frozenset(gene.upper() for gene in genes)
    within = (GeneSet(s.term, s.description, s.genes & background) for s in gene_sets)
    return [each for each in within if SMALLEST_SET <= len(each.genes) <= LARGEST_SET]


def check_sets(gene_sets: Sequence[GeneSet], genes: Sequence[str], whose: str) -> None:
    if not tested_sets(gene_sets, genes):
        raise InputError(
            f"No gene set holds {SMALLEST_SET} to {LARGEST_SET} of {whose} genes, such as "
            f"{genes[0]}. Use a GMT file that names genes as the data do."
        )


def best_terms(hits: Sequence[str], tested: Sequence[GeneSet], background: int) -> pd.DataFrame:
    """Benjamini-Hochberg's correction is over all of the `tested_sets`."""
    table = _test(hits, tested, background)
    return table[table["overlap"] > 0].sort_values(["p_value", "term"]).head(TERMS)


def enrich(ranking: pd.DataFrame, gene_sets: Sequence[GeneSet], top: int = TOP) -> pd.DataFrame:
    """The best terms for the `top` genes of each method and type, in rankings from `rank_genes`.

    A method's background is all its ranked genes.
    """
    tables = {}
    for method, ranked in ranking.groupby("method", sort=False):
        check_sets(gene_sets, genes := ranked["gene"].unique(), f"{method}'s")
        tested, background = tested_sets(gene_sets, genes), ranked["gene"].str.upper().nunique()
        for cell_type, best in ranked[ranked["rank"] <= top].groupby("cell_type", sort=False):
            tables[method, cell_type] = best_terms(list(best["gene"]), tested, background)
    return pd.concat(tables, names=["method", "cell_type"]).droplevel(-1).reset_index()
