"""Small tables that people edit in a spreadsheet. The Snakefile imports this: no pandas here."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from sida.core import limits
from sida.core.errors import InputError
from sida.core.messages import choices, listed

if TYPE_CHECKING:
    from jsonschema import ValidationError

SCHEMAS = Path(__file__).parents[1] / "schemas"
SEPARATORS = "\t,;|"
HEADER_WITHIN = 30
FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    fields: dict[str, str]
    """The cells that are not empty, by column."""


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if FORMULA.match(text) else text


def unprotect(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((SCHEMAS / f"{name}.schema.yaml").read_text(encoding="utf-8"))


def read_rows(path: Path, schema: dict[str, Any]) -> tuple[list[Row], list[str]]:
    """The rows that satisfy `schema`, and a message for each problem with the others."""
    from jsonschema import Draft202012Validator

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
    for number, cells in lines:
        if not any(cells) or [_column_name(cell) for cell in cells] == header:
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
            name: _column_name(cell) if "enum" in known[name] else unprotect(cell)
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
    return re.sub(r"[\s-]+", "_", cell.casefold())


def _header_and_lines(
    path: Path, required: Sequence[str]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first line that, under some separator, names the required columns."""
    nearest: list[str] = []
    try:
        for reading in _readings(path):
            lines = enumerate(([cell.strip() for cell in row] for row in reading), start=1)
            for _, cells in islice(lines, HEADER_WITHIN):
                names = [_column_name(cell) for cell in cells]
                if set(required) <= set(names):
                    body = list(islice(lines, limits.TABLE_ROWS + 1))
                    if len(body) > limits.TABLE_ROWS:
                        raise InputError(
                            f"{path}: more than {limits.TABLE_ROWS:,} rows, which is the limit. "
                            "Is this the right file?"
                        )
                    return names, body
                nearest = max(nearest, names, key=lambda n: (len(set(required) & set(n)), len(n)))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as 'CSV UTF-8' or .xlsx.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None
    except (csv.Error, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: not a table ({error}). Save it as CSV, TSV or .xlsx.") from None
    raise InputError(
        f"{path}: no header with the columns {listed(required)}; found {listed(nearest, 8)}. "
        "Add the missing columns, and separate columns with tabs, commas or semicolons."
    )


def _readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """Each way to see the file as rows: one per worksheet, or one per separator."""
    if path.stat().st_size > limits.TABLE_BYTES:
        raise InputError(
            f"{path}: larger than {limits.TABLE_BYTES // 10**6} MB, the limit for this table. "
            "Is this the right file?"
        )
    if path.suffix.lower() == ".xlsx":
        yield from worksheets(path)
        return
    text = path.read_text(encoding="utf-8-sig")
    for separator in SEPARATORS:
        yield csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def worksheets(path: Path) -> Iterator[Iterator[list[str]]]:
    """The rows of each worksheet, as text."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would hide rows.
        yield (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
