"""Supervised integration of single-cell RNA-seq data sets.

The public names load on first use, so that the command and the Snakefile start quickly.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sida.core.errors import InputError, InputWarning
from sida.version import VERSION as __version__

if TYPE_CHECKING:
    from sida import datasets, pl
    from sida.api import evaluate, integrate
    from sida.changes.api import compare
    from sida.changes.result import Changes
    from sida.labels.terms import terms
    from sida.model.reference import Reference

__all__ = [
    "Changes",
    "InputError",
    "InputWarning",
    "Reference",
    "__version__",
    "compare",
    "datasets",
    "evaluate",
    "integrate",
    "pl",
    "terms",
]
_HOMES = {
    "Changes": "sida.changes.result:Changes",
    "compare": "sida.changes.api:compare",
    "datasets": "sida.datasets",
    "evaluate": "sida.api:evaluate",
    "integrate": "sida.api:integrate",
    "pl": "sida.pl",
    "Reference": "sida.model.reference:Reference",
    "terms": "sida.labels.terms:terms",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sida' has no attribute {name!r}")
    return resolve_name(_HOMES[name])
