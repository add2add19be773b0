"""Digests of what a rule uses and Snakemake cannot watch: library code, and users' files."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sida.core.errors import InputError
from sida.io.spreadsheet import load_schema, read_rows

ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^ *(?:from|import) (sida[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
"""Parsing the library would add a second to each start of Snakemake."""
MOST_HASHED_BYTES = 20_000_000
LABELS, AS_WRITTEN = Path("tables/labels.tsv"), Path("work/labels.tsv")


def _files(module: str) -> list[Path]:
    """A module's source, with any file of the same stem beside it, such as an R script."""
    base = ROOT.joinpath(*module.split("."))
    if base.is_dir():
        return [base / "__init__.py"] if module != "sida" else []
    return sorted(base.parent.glob(f"{base.name}.*"))


@cache
def _imported(path: Path) -> list[Path]:
    """The modules that it imports, and the tables beside it that it names, or whose folder."""
    if path.suffix != ".py":
        return []
    source = path.read_text(encoding="utf-8")
    names = [
        name
        for module, members in IMPORT.findall(source)
        for name in (module, *(f"{module}.{member}" for member in re.findall(r"\w+", members)))
    ]
    texts = {part for text in re.findall(r'"([\w./-]+)"', source) for part in text.split("/")}
    tables = [file for file in path.parent.glob("*.*") if file.name in texts]
    tables += path.parent.glob("data/*.*") if "data" in texts else []
    return tables + [file for name in names if name.startswith("sida.") for file in _files(name)]


def dependencies(script: Path, *modules: str) -> list[Path]:
    """Library files that a script imports, directly or not, or loads by name as `modules`."""
    found: set[Path] = set()
    pending = [*_imported(script), *(file for module in modules for file in _files(module))]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _imported(path)
    return sorted(found)


@cache
def digest(script: Path, *modules: str) -> str:
    contents = (path.read_bytes() for path in dependencies(script, *modules))
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def _stamp(path: Path) -> bytes:
    if not path.exists():
        return b""
    if path.is_file() and path.stat().st_size <= MOST_HASHED_BYTES:
        return path.read_bytes()
    files = filter(Path.is_file, [path, *sorted(path.rglob("*"))])
    return repr(
        [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    ).encode()


def file_digest(paths: Iterable[str | Path | None]) -> str:
    """Follows the content of small files, and the size and time of large ones and those in folders.

    As a rule's input, a path with braces would be taken for a wildcard, and a change inside a
    folder would go unseen.
    """
    stamps = (hashlib.sha256(_stamp(Path(path))).digest() for path in paths if path)
    return hashlib.sha256(b"".join(stamps)).hexdigest()[:16]


def rows_by_hand(table: str | None) -> list[dict[str, str]]:
    """Those of a label table that no run wrote, with all that bears on the scoreboard."""
    try:
        rows = read_rows(Path(table), load_schema("labels"))[0] if table else []
    except (InputError, OSError):  # which the check reports
        rows = []
    keys = ("dataset", "original", "cell_type", "parent", "term", "members")
    said = {
        tuple(r.fields.get(key, "") for key in keys) for r in rows if "proposed" not in r.fields
    }
    return [dict(zip(keys, row, strict=True)) for row in sorted(said)]


def has_edits(results: Path) -> bool:
    """Whether the label table among these results was changed after it was written."""
    paths = results / LABELS, results / AS_WRITTEN
    return all(map(Path.exists, paths)) and paths[0].read_bytes() != paths[1].read_bytes()
