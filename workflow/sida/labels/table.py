"""The label table: what each study's labels mean."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sida.core.columns import recode, tally, text_of
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import counted, listed
from sida.io.spreadsheet import load_schema, read_rows
from sida.labels.hierarchy import lineage

NO_LABEL = frozenset(
    {"", "unknown", "unassigned", "unlabelled", "unlabeled", "nan", "na", "n/a", "<na>", "none"}
)
EVERY_DATASET = ""


def fold(label: str) -> str:
    """A label without its letter case, and with spaces and underscores alike."""
    return " ".join(label.casefold().replace("_", " ").split())


def near_twins(labels: Iterable[str]) -> list[list[str]]:
    """The sets of labels that `fold` makes equal."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[fold(label)].append(label)
    return [alike for alike in spellings.values() if len(alike) > 1]


@dataclass
class LabelTable:
    path: Path | None = None
    types: dict[tuple[str, str], str] = field(default_factory=dict)
    """The type of each (data set, original label)."""
    parents: dict[str, str] = field(default_factory=dict)
    _folded: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, dataset: str, original: str, cell_type: str, parent: str, where: str) -> None:
        cell_type = "" if fold(cell_type) in NO_LABEL else cell_type
        if (before := self.types.setdefault((dataset, original), cell_type)) != cell_type:
            raise InputError(
                f"{where}: {original!r} is {cell_type!r} here but {before!r} above. Remove one "
                "row, or give each a dataset."
            )
        self._folded[dataset, fold(original)].add(cell_type)
        if not cell_type or parent == cell_type or fold(parent) in NO_LABEL:
            return
        if (before := self.parents.setdefault(cell_type, parent)) != parent:
            raise InputError(
                f"{where}: the parent of {cell_type!r} is {parent!r} here but {before!r} above. "
                "Give each type one parent."
            )
        try:
            lineage(cell_type, self.parents)
        except InputError as error:
            del self.parents[cell_type]
            raise InputError(f"{where}: {error}") from None

    def look_up(self, dataset: str, original: str) -> str | None:
        """The row for this very spelling, or else the one row that differs in case or spaces."""
        for scope in (dataset, EVERY_DATASET):
            if (scope, original) in self.types:
                return self.types[scope, original]
            if len(near := self._folded.get((scope, fold(original)), ())) == 1:
                return next(iter(near))
        return None

    def apply(
        self,
        dataset: str,
        originals: pd.Categorical,
        findings: Findings,
        unlabelled: Collection[str] = (),
    ) -> pd.Categorical:
        """Each cell's type. A label without a row stays as it is, and is reported."""
        no_label = NO_LABEL | {fold(label) for label in unlabelled}
        types, uncovered = {}, {}
        for original, cells in tally(originals).items():
            found = self.look_up(dataset, original)
            if found is None and fold(original) in no_label:
                found = ""
            types[original] = original if found is None else found
            if found == "":
                findings.ledger.add(
                    dataset, "label", "dropped", original, cells=cells, reason="means unlabelled"
                )
            elif found is None and self.path:
                uncovered[original] = cells
                reason = "not in the label table"
                findings.ledger.add(
                    dataset, "label", "kept", original, original, cells=cells, reason=reason
                )
            elif found not in (None, original):
                findings.ledger.add(
                    dataset,
                    "label",
                    "renamed",
                    original,
                    str(found),
                    cells=cells,
                    reason="label table",
                )
        if uncovered:
            findings.warnings.append(
                f"{dataset}: {self.path} has no row for {listed(uncovered, 10)} "
                f"({counted(sum(uncovered.values()), 'cell')}), kept as spelled. Add rows."
            )
        return recode(originals, types)


def read_label_table(path: Path | None, findings: Findings) -> LabelTable:
    """The sound rows; problems go to `findings`. Without a path, labels stay as they are."""
    table = LabelTable()
    if path is None:
        return table
    with findings.collecting():
        rows, problems = read_rows(Path(path), load_schema("labels"))
        findings.errors += problems
        table.path = Path(path)
        for row in rows:
            original, cell_type, parent = (
                text_of(row.fields.get(name, "")) for name in ("original", "cell_type", "parent")
            )
            with findings.collecting():
                table.add(row.fields.get("dataset", ""), original, cell_type, parent, row.where)
    names = {*table.types.values(), *table.parents.values()}
    findings.warnings += [
        f"{path}: {listed(alike)} differ only in case or spacing, and count as different types. "
        "Spell them alike."
        for alike in near_twins(names)
    ]
    return table
