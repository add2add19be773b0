"""The genes and terms that CELLxGENE allows, as scripts/build_cellxgene_tables.py stores them."""

from collections import Counter
from pathlib import Path

from sida.harmonise.gene_tables import ID_PREFIXES, nomenclature
from sida.harmonise.genes import Genes

SCHEMA = "7.1.0"
FOLDER = Path(__file__).parent / "data"


def names(table: str) -> dict[str, str]:
    """By id."""
    lines = (FOLDER / f"{table}.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.partition("\t")[::2] for line in lines)


def gencode_ids(genes: Genes, species: str) -> list[str]:
    """Each gene's own id if that is allowed, or else that of its symbol, or else ""."""
    known, table = nomenclature(species), names(f"{species}_genes")
    full = {number: f"{ID_PREFIXES[species]}{number:0>11}" for number in table}
    uses = Counter(table.values())
    of_symbol = {name: full[number] for number, name in table.items() if name and uses[name] == 1}
    of_symbol |= {name: full[n] for n, name in known.of_number.items() if n in full}
    allowed = set(full.values())
    pairs = [
        (stable if stable in allowed else "", of_symbol.get(known.symbol(name) or name, ""))
        for name, stable in zip(genes.symbols, genes.ids, strict=True)
    ]
    # An id may have passed to another gene, as TAF9's has to AK6. If both are there, names decide.
    claimed = {named for own, named in pairs if not own} | {""}
    return [(named or own) if own in claimed else own for own, named in pairs]
