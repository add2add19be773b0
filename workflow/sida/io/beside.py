"""The files that are read along with a named one. The Snakefile imports this: no pandas here."""

import re
from pathlib import Path

MATRIX = re.compile(r"(?P<prefix>.*?)[._-]?((count_?)?matrix|counts)?\.mtx(\.gz)?", re.IGNORECASE)
LISTS = {
    "genes": r"(features?|genes?)(_?(names|ids))?",
    "symbols": r"genes\.names",
    "barcodes": r"(barcodes?|cells?)(_?(names|metadata))?",
}


def lists_beside(matrix: Path, role: str) -> list[Path]:
    """Those with the matrix's prefix, or else every such list in the folder."""
    named = MATRIX.fullmatch(matrix.name)
    for prefix in re.escape(named["prefix"] if named else "") + "[._-]?", r"([^.].*)?":
        pattern = re.compile(rf"{prefix}{LISTS[role]}\.(tsv|txt|csv)(\.gz)?", re.IGNORECASE)
        if found := sorted(
            path for path in matrix.parent.glob("*") if pattern.fullmatch(path.name)
        ):
            return found
    return []


def read_with(path: Path) -> list[Path]:
    """The path, and for a Matrix Market file the lists that may be taken for its own."""
    if not MATRIX.fullmatch(path.name):
        return [path]
    return [path, *(each for role in LISTS for each in lists_beside(path, role))]
