"""The control that cheats: the labels themselves, as an embedding."""

import numpy as np

from sida.core.cells import Cells
from sida.core.fit import Result, Run


def integrate(cells: Cells, run: Run, *, noise: float) -> Result:
    """One-hot labels plus Gaussian noise. An unlabelled cell is noise alone."""
    one_hot = cells.label_codes[:, None] == np.arange(max(2, len(cells.types)))
    return Result(one_hot + np.random.default_rng(run.seed).normal(0, noise, one_hot.shape))
