"""The label table: what each study's labels mean."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sida.core.columns import recode, tally, text_of
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.core.messages import listed
from sida.io.spreadsheet import Row, load_schema, read_rows
from sida.labels.corrections import FIELDS, NONE, decided_rows, is_yes
from sida.labels.hierarchy import lineage
from sida.labels.ontology import ontology
from sida.labels.spelling import fold

NO_LABEL = frozenset(
    {"", "unknown", "unassigned", "unlabelled", "unlabeled", "nan", "na", "n/a", "<na>", "none"}
)
EVERY_DATASET = ""
IN_MEMORY = "The label table"
GivenTable: TypeAlias = str | PathLike[str] | Mapping[str, str] | pd.DataFrame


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
    terms: dict[str, str] = field(default_factory=dict)
    """The ontology id of each type that is given one; "" for a type that is to have none."""
    locked: set[tuple[str, str]] = field(default_factory=set)
    populations: list[Row] = field(default_factory=list)
    """The rows that name cells, and not a label."""
    rows: list[Row] = field(default_factory=list)
    """Those that were written by hand."""
    corrections: "LabelTable | None" = None
    """What was decided in the rows that sida wrote. It applies after the others, and wins."""
    _folded: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, dataset: str, original: str, cell_type: str, parent: str, where: str) -> None:
        cell_type = "" if fold(cell_type) in NO_LABEL else cell_type
        if (before := self.types.setdefault((dataset, original), cell_type)) != cell_type:
            raise InputError(
                f"{where}: {original!r} is {cell_type!r} here but {before!r} above. Remove one "
                "row, or give each a dataset."
            )
        self._folded[dataset, fold(original)].add(original)
        if not cell_type or parent == cell_type or fold(parent) in NO_LABEL - {NONE}:
            return
        parent = "" if fold(parent) == NONE else parent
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

    def add_term(self, cell_type: str, text: str, where: str) -> None:
        if not text or fold(cell_type) in NO_LABEL:
            return
        if not (term := ontology().find(text)) and fold(text) not in NO_LABEL:
            raise InputError(
                f"{where}: {text!r} is not in the Cell Ontology. Give an id such as CL:0000236 or "
                "a term's exact name, or `none` for no term."
            )
        if (before := self.terms.setdefault(cell_type, term)) != term:
            raise InputError(
                f"{where}: the term of {cell_type!r} is {term or 'none'} here but "
                f"{before or 'none'} above. Give each type one term."
            )

    def add_row(self, row: Row) -> None:
        dataset, original, cell_type, parent, term = (
            row.fields.get(name, "") for name in ("dataset", "original", *FIELDS)
        )
        self.add(dataset, original, cell_type, parent, row.where)
        self.add_term(cell_type, term, row.where)
        if is_yes(row):
            self.locked.add((dataset, original))
        if "members" in row.fields and self.types[dataset, original]:
            self.populations.append(row)

    def row_of(self, dataset: str, original: str) -> tuple[str, str] | None:
        """The row for this very spelling, or else one that differs in case or spaces alone."""
        for scope in (dataset, EVERY_DATASET):
            if (scope, original) in self.types:
                return scope, original
            near = self._folded.get((scope, fold(original)), ())
            if len({self.types[scope, name] for name in near}) == 1:
                return scope, min(near)
        return None

    def look_up(self, dataset: str, original: str) -> str | None:
        return self.types[row] if (row := self.row_of(dataset, original)) else None

    @property
    def is_by_cell(self) -> bool:
        """Whether it has corrections, locks or populations, for `labels.cells.corrected`."""
        return bool(
            self.locked or self.populations or (self.corrections and self.corrections.types)
        )

    def stated(self) -> dict[str, Any]:
        """What it says of the types, as `Cells` has it."""
        later = self.corrections or LabelTable()
        return {
            "parents": self.parents | later.parents,
            "declared": sorted({*self.types.values(), *later.types.values()}),
            "terms": self.terms | later.terms,
        }

    def apply(
        self,
        dataset: str,
        originals: pd.Categorical,
        findings: Findings,
        unlabelled: Collection[str] = (),
    ) -> pd.Categorical:
        """Each cell's type. A label without a row stays as it is."""
        no_label = NO_LABEL | {fold(label) for label in unlabelled}
        types = {}
        for original, cells in tally(originals).items():
            found = self.look_up(dataset, original)
            if found is None and fold(original) in no_label:
                found = ""
            types[original] = original if found is None else found
            if found == "":
                findings.ledger.add(
                    dataset, "label", "dropped", original, cells=cells, reason="means unlabelled"
                )
            elif found is None and self.types:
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
        return recode(originals, types)


def _rows_of(given: Mapping[str, str] | pd.DataFrame) -> tuple[list[Row], list[str]]:
    """As `read_rows`, for a table in memory. A dict is {original: cell_type}."""
    schema = load_schema("labels")
    if not isinstance(given, pd.DataFrame):
        given = pd.DataFrame(list(given.items()), columns=schema["required"])
    if not set(schema["required"]) <= set(given.columns) <= set(schema["properties"]):
        raise InputError(
            f"{IN_MEMORY}: it has the columns {listed(map(str, given.columns), 8)}. It needs "
            f"{listed(schema['required'])}, and takes only {listed(schema['properties'], 10)}."
        )
    rows, problems = [], []
    for number, cells in enumerate(given.to_dict("records"), start=1):
        where = f"{IN_MEMORY}, row {number}"
        if nested := [name for name, cell in cells.items() if not pd.api.types.is_scalar(cell)]:
            raise InputError(f"{where}: {listed(nested)} is not text. Map each label to one type.")
        texts = {name: text_of(cell) for name, cell in cells.items() if pd.notna(cell)}
        if empty := [name for name in schema["required"] if not texts.get(name)]:
            problems.append(f"{where}: {listed(empty)} is empty. Fill it in, or remove the row.")
        else:
            rows.append(Row(where, {name: text for name, text in texts.items() if text}))
    return rows, problems


def read_label_table(given: GivenTable | None, findings: Findings) -> LabelTable:
    """The sound rows; problems go to `findings`. Without a table, labels stay as they are."""
    table = LabelTable()
    if given is None:
        return table
    with findings.collecting():
        if isinstance(given, str | PathLike):
            rows, problems = read_rows(Path(given), load_schema("labels"))
            table.path = Path(given)
        else:
            rows, problems = _rows_of(given)
        findings.errors += problems
        rows = [Row(row.where, {k: text_of(v) for k, v in row.fields.items()}) for row in rows]
        table.rows = [row for row in rows if "proposed" not in row.fields]
        for row in table.rows:
            with findings.collecting():
                table.add_row(row)
        table.corrections = later = LabelTable(table.path)
        for row in decided_rows(row for row in rows if "proposed" in row.fields):
            with findings.collecting():
                later.add_row(row)
        for name in later.parents:
            lineage(name, table.parents | later.parents)
    stated = table.stated()
    names = {*stated["declared"], *stated["parents"].values()}
    findings.warnings += [
        f"{table.path or IN_MEMORY}: {listed(alike)} differ only in case or spacing, and count as "
        "different types. Spell them alike."
        for alike in near_twins(names)
    ]
    return table
