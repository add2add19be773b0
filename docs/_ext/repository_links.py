"""Lets the pages and docstrings keep the Markdown links that work in the repository."""

import os
import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import ReferenceRole

DOCS = Path(__file__).resolve().parents[1]
OUTSIDE = {
    "index": DOCS.parent / "README.md",
    "configuration": DOCS.parent / "config/README.md",
    "demo-data": DOCS.parent / "resources/demo/README.md",
    "changelog": DOCS.parent / "CHANGELOG.md",
}
"""Pages that lie outside docs/. Each takes the place of the first line of its namesake there."""
PAGES = {path: DOCS / f"{name}.md" for name, path in OUTSIDE.items()}
TARGET = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
LINK = re.compile(r"\[([^\[\]]+)\]\(([\w./-]+\.(?:md|ipynb)(?:#[\w-]+)?)\)")


def relinked(text: str, written_in: Path, shown_in: Path) -> str:
    def moved(target: re.Match[str]) -> str:
        path = (written_in / target[0]).resolve()
        return Path(os.path.relpath(PAGES.get(path, path), shown_in)).as_posix()

    return TARGET.sub(moved, text)


def page(app: Sphinx, name: str, source: list[str]) -> None:
    folder = (DOCS / name).parent
    if path := OUTSIDE.get(name):
        app.env.note_dependency(path)
        text = relinked(path.read_text(encoding="utf-8"), path.parent, folder)
        source[0] = text + source[0].partition("\n")[2]
    else:
        source[0] = relinked(source[0], folder, folder)


def docstring(app: Sphinx, *arguments: list[str]) -> None:
    lines = arguments[-1]
    text = relinked("\n".join(lines), DOCS, DOCS)
    lines[:] = LINK.sub(lambda m: f":page:`{m[1].replace('`', '')} <{m[2]}>`", text).split("\n")


class PageRole(ReferenceRole):
    """A docstring's link, which MyST then resolves and checks like that of a page."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        file, _, anchor = self.target.partition("#")
        link = addnodes.pending_xref(
            refdoc=self.env.docname,
            refdomain="doc",
            reftype="myst",
            reftarget=file.rpartition(".")[0],
            reftargetid=anchor or None,
            refexplicit=True,
        )
        link += nodes.inline(self.title, self.title)
        return [link], []


def setup(app: Sphinx) -> None:
    app.add_role("page", PageRole())
    app.connect("source-read", page)
    app.connect("autodoc-process-docstring", docstring, priority=400)
