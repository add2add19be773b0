#!/usr/bin/env python3
"""Run the notebooks of docs/notebooks, or those named, and store their outputs in them.

The site runs them itself. The stored outputs are for readers of the repository.
A cell whose metadata has a `picture` also saves its plot under that name in docs/images.
"""

import base64
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from sida.core.files import atomic, write_text

DOCS = Path(__file__).parents[1] / "docs"
WARNING_SOURCE = re.compile(r"^\S+\.py:\d+: (\w*Warning: .*\n)  .*\n", re.MULTILINE)


def run(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=folder)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "text" in output:
                output.text = WARNING_SOURCE.sub(r"\1", output.text)
        if name := cell.metadata.get("picture"):
            with atomic(DOCS / "images" / name) as scratch:
                scratch.write_bytes(base64.b64decode(cell.outputs[-1].data["image/png"]))
    write_text(path, nbformat.writes(notebook) + "\n")


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(DOCS.glob("notebooks/*.ipynb")):
        run(path)
