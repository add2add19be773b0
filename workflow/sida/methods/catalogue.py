"""The registry of methods: one YAML entry each under `registry/`.

Light enough for the Snakefile and `sida --help`: no method is imported here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from sida.core.errors import InputError

DEFAULT = "sida_plus"


@dataclass(frozen=True)
class Method:
    name: str
    order: int
    """Position in tables and figures."""
    title: str
    summary: str
    module: str
    """Holds `integrate(cells, run, **settings)`."""
    input: str
    labels: Literal["none", "collapsed", "any_depth"]
    """Which labels it is given: none, those after the paper's collapsing, or each study's own."""
    citation: str
    env: str = "core"
    """Its conda env, `envs/<env>.yaml`."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """A Python `module` or an `r_package` beyond the core install, and `how` to get it."""
    threads: int = 1
    cost: float = 1.0
    """Minutes that its defaults take on each GB of the collection, for cluster requests."""
    memory: float = 4.0
    """Peak memory as a multiple of the collection's size, likewise."""
    gpu: bool = False
    maps_queries: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments of `integrate`, with their defaults."""

    def configured(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The default settings with `changes` applied, refusing any that cannot be meant."""
        for key, value in changes.items():
            if key not in self.settings:
                known = ", ".join(self.settings) or "none"
                raise InputError(f"{self.name} has no setting {key!r}. Its settings: {known}.")
            default = self.settings[key]
            allowed = (int, float) if type(default) is float else (type(default),)
            numeric = type(default) in (int, float)
            lowest = 1 if type(default) is int and default > 0 else 0
            if type(value) not in allowed or (numeric and not lowest <= value < float("inf")):
                bound = f", at least {lowest}" if numeric else ""
                raise InputError(
                    f"Setting {key!r} of {self.name} is {value!r}. "
                    f"Give a value like its default, {default!r}{bound}."
                )
        return {**self.settings, **changes}


@cache
def methods() -> dict[str, Method]:
    entries = [
        Method(name=path.stem, **yaml.safe_load(path.read_text(encoding="utf-8")))
        for path in (Path(__file__).parent / "registry").glob("*.yaml")
    ]
    return {entry.name: entry for entry in sorted(entries, key=lambda e: (e.order, e.name))}


def method(name: str) -> Method:
    if name not in methods():
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(methods())}.")
    return methods()[name]
