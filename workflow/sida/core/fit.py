"""The contract of a method module: `integrate(cells, run, **settings) -> Result`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Run:
    """How to run, as opposed to what to compute."""

    seed: int = 0
    threads: int = 1
    device: str = "auto"
    """A torch device, or "auto" for a GPU when there is one."""


@dataclass(frozen=True)
class Result:
    embedding: np.ndarray
    """One row for each cell, in input order."""
    losses: dict[str, np.ndarray] = field(default_factory=dict)
    """Each term of the training loss, by step or epoch."""
    annotations: dict[str, np.ndarray] = field(default_factory=dict)
    """Further columns with one value for each cell."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """What the method concluded, as tidy tables."""
