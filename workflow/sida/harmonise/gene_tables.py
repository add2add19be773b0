"""The shipped human and mouse symbols, ids and orthologues. A species is read when first used.

`scripts/build_gene_tables.py` writes the tables, with their credit and licences.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent / "data"
CREDIT = FOLDER / "gene_sources.json"
ID_PREFIXES = {"human": "ENSG", "mouse": "ENSMUSG"}
"""The tables leave out an id's prefix and the zeros after it."""
SAME_NAME = "="
"""Stands for the mouse symbol that is the human one, with only its first letter a capital."""
LEAST_KNOWN = 0.25
"""The share of a gene list that must be a species' own. Of a fly's, under a tenth are a mouse's."""
PROBED_NAMES = 500


class Nomenclature(NamedTuple):
    prefix: str
    current: frozenset[str]
    of_number: dict[str, str]
    previous: dict[str, str]
    """Without the symbols that several genes have had, or that a gene has now."""

    def symbol(self, name: str, stable: str = "") -> str:
        """The current symbol, or "" if the name and id tell none."""
        if name in self.current:
            return name
        prefix, _, number = (stable or name).partition("0")
        of_id = prefix == self.prefix and self.of_number.get(number.lstrip("0"))
        if found := of_id or self.previous.get(name):
            return found
        usual = name.replace(".", "-").replace("ORF", "orf")  # as for HLA.DRA and C1ORF56
        return self.symbol(usual) if usual != name else ""


def releases() -> dict[str, str]:
    return {name: source["release"] for name, source in json.loads(CREDIT.read_bytes()).items()}


def _columns(species: str) -> dict[str, list[str]]:
    header, _, rows = (FOLDER / f"{species}_genes.tsv").read_text("utf-8").partition("\n")
    names, cells = header.split("\t"), rows.removesuffix("\n").replace("\n", "\t").split("\t")
    return {name: cells[at :: len(names)] for at, name in enumerate(names)}


@cache
def nomenclature(species: str | None) -> Nomenclature:
    if species is None:
        return Nomenclature("", frozenset(), {}, {})
    table = _columns(species)
    symbols = table["symbol"]
    of_number = dict(zip(table["id"], symbols, strict=True)) | {"": ""}
    had = zip(symbols, table["previous"], strict=True)
    previous = {old: symbol for symbol, olds in had if olds for old in olds.split("|")}
    return Nomenclature(ID_PREFIXES[species], frozenset(symbols), of_number, previous)


@cache
def orthologues_in(species: str) -> dict[str, list[str]]:
    """For each current symbol of the other species, those of its orthologues in this one."""
    table, found = _columns("human"), defaultdict(list)
    for human, mice in zip(table["symbol"], table["mouse"], strict=True):
        for mouse in filter(None, mice.replace(SAME_NAME, human.capitalize()).split("|")):
            own, other = (mouse, human) if species == "mouse" else (human, mouse)
            found[other].append(own)
    return dict(found)


def species_of(names: Sequence[str]) -> str | None:
    """`human`, `mouse` or neither, from symbols or ids."""
    probe = [name for name in names[:: len(names) // PROBED_NAMES + 1] if name]
    mice = sum(name.startswith(ID_PREFIXES["mouse"]) or not name.isupper() for name in probe)
    species = "mouse" if mice > len(probe) / 2 else "human"
    known = sum(map(bool, map(nomenclature(species).symbol, probe)))
    return species if known > LEAST_KNOWN * len(probe) else None
