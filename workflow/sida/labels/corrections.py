"""From a table that sida wrote and the user edited, to what the user has decided.

Each row's `proposed` holds its type, parent and term as they were written, and which of them were
decided in an earlier round. All else is concluded anew, so an unedited table changes nothing.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sida.core.errors import InputError
from sida.io.spreadsheet import Row
from sida.labels.shorthand import shorthand
from sida.labels.terms import meaning

FIELDS = ("cell_type", "parent", "term")
NONE, UNKNOWN = "none", "unknown"
POPULATION = re.compile(r"\((new|cluster) \d+\)")


def _plain(text: str) -> str:
    return text.replace("|", "¦").strip()


def proposal(values: Sequence[str], decided: Iterable[str]) -> str:
    return " | ".join([*map(_plain, values), " ".join(decided)]).strip()


def is_yes(row: Row) -> bool:
    """Whether it is locked."""
    said = row.fields.get("locked", "").casefold()
    if said not in ("", "no", "n", "false", "0", "yes", "y", "true", "1", "x", "locked"):
        raise InputError(f"{row.where}: locked is {said!r}. Write yes, or leave it empty.")
    return said not in ("", "no", "n", "false", "0")


@dataclass(eq=False)
class _Entry:
    row: Row
    now: dict[str, str]
    was: str
    """The type, as it was written."""
    edited: set[str]
    decided: set[str]

    @classmethod
    def of(cls, row: Row) -> "_Entry":
        *written, decided = (part.strip() for part in row.fields["proposed"].split("|"))
        if len(written) != len(FIELDS):
            raise InputError(f"{row.where}: proposed was changed. Restore it, or empty it.")
        now = {name: row.fields.get(name, "") for name in FIELDS}
        edited = {n for n, old in zip(FIELDS, written, strict=True) if _plain(now[n]) != old}
        return cls(row, now, written[0], edited, edited | set(decided.split()) & set(FIELDS))

    @property
    def original(self) -> str:
        return self.row.fields["original"]

    @property
    def name(self) -> str:
        return self.now["cell_type"]


def _has_meaning(name: str) -> bool:
    tissues = {tissue for _, tissue in shorthand().tissues}
    return bool(meaning(name).term) or any(meaning(name, [tissue]).term for tissue in tissues)


def _follow_names(entries: list[_Entry]) -> None:
    """A row with a new type takes that type's place. If its name says nothing, the old place."""
    kept = {entry.was for entry in entries if "cell_type" not in entry.edited}
    renamed = {}
    for entry in [entry for entry in entries if "cell_type" in entry.edited]:
        left = {"parent", "term"} - entry.edited
        ancestor = entry.original == f"({entry.was})" and "members" not in entry.row.fields
        entry.decided -= left
        if _plain(entry.name) not in kept and (ancestor or not _has_meaning(entry.name)):
            entry.decided |= {name for name in left if entry.now[name]}
        if entry.was not in kept:
            renamed[entry.was] = entry.name
    for entry in entries:
        entry.now["parent"] = renamed.get(_plain(entry.now["parent"]), entry.now["parent"])


def _bind(entries: list[_Entry]) -> None:
    """Decide the rows without which an edit would not hold: those of the types that it names."""
    edits = [entry for entry in entries if entry.edited]
    named = {entry.was for entry in edits} | {_plain(entry.name) for entry in edits}
    named |= {_plain(entry.now["parent"]) for entry in edits if "parent" in entry.decided}
    named.discard(UNKNOWN)
    # Clusters are no types until one is named. Then the others must not be taken for that one.
    clusters = any(entry.original.startswith("(cluster ") for entry in edits)
    for entry in entries:
        in_turn = clusters and entry.original.startswith("(cluster ")
        if entry.was in named or in_turn or is_yes(entry.row):
            entry.decided.add("cell_type")
    # A type of the table is one type in all studies, so another study's "3" must say what it is.
    while True:
        types = {entry.name for entry in entries if entry.decided}
        clashing = [e for e in entries if not e.decided and e.original in types - {e.name}]
        if not clashing:
            return
        for entry in clashing:
            entry.decided.add("cell_type")


def decided_rows(rows: Iterable[Row]) -> list[Row]:
    """As if written by hand. Of a type's rows, one that was edited speaks for the others."""
    entries = list(map(_Entry.of, rows))
    _follow_names(entries)
    _bind(entries)
    edits = {(entry.name, name) for entry in entries for name in entry.edited}
    names = {entry.original: entry.name for entry in entries if "cell_type" in entry.edited}
    found = []
    for entry in entries:
        fields = {key: text for key, text in entry.row.fields.items() if key not in FIELDS[1:]}
        if POPULATION.fullmatch(entry.original) and entry.edited and "members" not in fields:
            raise InputError(f"{entry.row.where}: members is empty. Restore that column.")
        if "members" in fields and entry.original in names and not entry.edited:
            fields["cell_type"] = names[entry.original]  # a population that fills several rows
        elif not entry.decided:
            continue
        for name in entry.decided - {"cell_type"}:
            if name in entry.edited or (entry.name, name) not in edits:
                fields[name] = entry.now[name] or NONE
        found.append(Row(entry.row.where, fields))
    return found
