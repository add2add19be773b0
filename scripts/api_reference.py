#!/usr/bin/env python3
"""Write docs/api.md from the numpydoc docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from docstring_parser import numpydoc

import sida
from sida.core.files import write_text

TARGET = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """# Python API

<!-- Written by scripts/api_reference.py from the docstrings. -->

In the examples, `adata` and `query` are AnnData objects, and `sida` has been imported. Bad input
raises `sida.InputError`, whose message names the cause and the fix. Doubtful input gives a
warning."""
MEMBERS = ("load", "map", "corrected", "save", "types", "batches", "genes", "model_genes")
NAMES = ["integrate", "evaluate", "Reference", *(f"Reference.{name}" for name in MEMBERS)]


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def section(name: str) -> Iterator[str]:
    found = attrgetter(name)(sida)
    text, _, examples = (inspect.getdoc(found) or "").partition("Examples\n--------\n")
    doc = numpydoc.parse(text)
    yield f"## `sida.{name}`"
    if inspect.isroutine(found):
        every = inspect.signature(found).parameters.values()
        shown = [p.replace(annotation=p.empty) for p in every if not re.match("_|self", p.name)]
        yield f"```python\n{name}{inspect.Signature(shown)}\n```"
    yield one_line(doc.description)
    if rows := [f"| `{row.arg_name}` | {one_line(row.description)} |" for row in doc.params]:
        yield "\n".join(["| Name | Meaning |", "|---|---|", *rows])
    if doc.returns:
        yield f"**Returns** `{doc.returns.type_name}`. {one_line(doc.returns.description)}"
    if examples:
        yield f"```pycon\n{examples}\n\n```"


def page() -> str:
    return "\n\n".join([OPENING, *(part for name in NAMES for part in section(name))]) + "\n"


if __name__ == "__main__":
    write_text(TARGET, page())
