"""What every step of a method is given beside its cells, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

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
    embedding: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    """Cells × dimensions, in input order. A classifier's has the training, then the test cells."""
    losses: dict[str, np.ndarray] = field(default_factory=dict)
    """Each term of the training loss, by step or epoch."""
    annotations: dict[str, Any] = field(default_factory=dict)
    """Further columns with one value for each cell: arrays, or categoricals for text."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """What the method concluded, as tidy tables."""
    calls: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=str))
    """A classifier's label for each test cell."""
    chosen: dict[str, float] = field(default_factory=dict)
    """What a classifier's validation cells chose."""
