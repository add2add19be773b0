"""The registry of classifiers: one YAML entry each under `registry/`.

Light enough for the Snakefile: no classifier is imported here.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from sida.core.errors import InputError
from sida.methods.catalogue import Method, method


@dataclass(frozen=True)
class Classifier(Method):
    """Its `module` holds `classify(task, run, **settings) -> Prediction`."""

    aligner: str | None = None
    """The integration method whose output it is trained on."""
    saw_test_cells: bool = False
    """Whether the test cells' expression, without labels, shapes the model."""
    representation: bool = False
    """Whether it gives an embedding of the training and test cells."""
    key_genes: bool = False
    """Whether its module also holds `gene_scores(cells, run, **settings)`."""


def _read(path: Path) -> Classifier:
    entry = yaml.safe_load(path.read_text(encoding="utf-8"))
    inherited = method(entry.pop("settings_from")).settings if "settings_from" in entry else {}
    settings = {**inherited, **entry.pop("settings", {})}
    return Classifier(name=path.stem, labels="collapsed", settings=settings, **entry)


@cache
def classifiers() -> dict[str, Classifier]:
    entries = map(_read, (Path(__file__).parent / "registry").glob("*.yaml"))
    return {entry.name: entry for entry in sorted(entries, key=lambda e: (e.order, e.name))}


def classifier(name: str) -> Classifier:
    if name not in classifiers():
        known = ", ".join(classifiers())
        raise InputError(f"There is no classifier {name!r}. Choose from: {known}.")
    return classifiers()[name]
