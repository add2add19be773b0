"""Small tables that people edit in a spreadsheet. The Snakefile imports this: no pandas here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from sida.core import limits
from sida.core.errors import InputError, refusing
from sida.core.messages import choices, listed
from sida.io.delimited import HEAD, Line, readings

if TYPE_CHECKING:
    from jsonschema import ValidationError

SCHEMAS = Path(__file__).parents[1] / "schemas"
FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    fields: dict[str, str]
    """The cells that are not empty, by column."""


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((SCHEMAS / f"{name}.schema.yaml").read_text(encoding="utf-8"))


def read_rows(path: Path, schema: dict[str, Any]) -> tuple[list[Row], list[str]]:
    """The rows that satisfy `schema`, and a message for each problem with the others."""
    from jsonschema import Draft202012Validator

    with refusing(path, "Save it as CSV, TSV or .xlsx."):
        header, lines = _header_and_lines(path, schema["required"])
    known = schema["properties"]
    problems = [
        f"{path}: unknown column {name!r}. Rename or remove it. {choices(name, known)}"
        for name in header
        if name and name not in known
    ]
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path}: the column {listed(sorted(repeated))} is there twice. Keep one.")
    validator = Draft202012Validator(schema)
    rows = []
    for number, line in lines:
        cells = [cell.strip() for cell in line]
        if [_column_name(cell) for cell in cells] == header:
            continue
        where = f"{path}, line {number}"
        if stray := [
            cell for at, cell in enumerate(cells) if cell and not any(header[at : at + 1])
        ]:
            problems.append(
                f"{where}: {listed(stray)} is under no column. Name the column, or put quotes "
                "around text that holds the separator."
            )
            continue
        fields = {
            name: _column_name(cell) if "enum" in known[name] else unescape_formula(cell)
            for name, cell in zip(header, cells, strict=False)
            if cell and name in known
        }
        faults = dict.fromkeys(_explain(error, schema) for error in validator.iter_errors(fields))
        problems += [f"{where}: {fault}" for fault in faults]
        if not faults:
            rows.append(Row(where, fields))
    if not rows and not problems:
        problems.append(f"{path}: there are no rows under the header. Add at least one.")
    return rows, problems


def _explain(error: "ValidationError", schema: dict[str, Any]) -> str:
    if error.validator == "required":
        row: Any = error.instance
        empty = [name for name in schema["required"] if name not in row]
        return f"{listed(empty)} is empty. Fill it in, or remove the row."
    if not error.path:
        return f"{error.message}."
    name, value = error.path[0], str(error.instance)
    column = schema["properties"][name]
    fix = choices(value, column["enum"]) if "enum" in column else column["description"].strip()
    return f"{listed([value])} is not a valid {name}. {fix}"


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _header_and_lines(path: Path, required: Sequence[str]) -> tuple[list[str], list[Line]]:
    """The header is the first line that, in some reading, names the required columns."""
    limit = f"the limit is {limits.TABLE_ROWS:,} rows and {limits.TABLE_BYTES // 10**6} MB"
    too_large = InputError(f"{path}: too large; {limit}. Is this the right file?")
    if path.stat().st_size > limits.TABLE_BYTES:
        raise too_large
    nearest: list[str] = []
    for _, lines in readings(path):
        for _, cells in islice(lines, HEAD):
            names = [_column_name(cell) for cell in cells]
            if set(required) <= set(names):
                if len(body := list(islice(lines, limits.TABLE_ROWS + 1))) > limits.TABLE_ROWS:
                    raise too_large
                return names, body
            nearest = max(nearest, names, key=lambda n: (len(set(required) & set(n)), len(n)))
    raise InputError(
        f"{path}: no header with the columns {listed(required)}; found {listed(nearest, 8)}. "
        "Add the missing columns, and separate columns with tabs, commas or semicolons."
    )
