"""Align a split's cells without their labels. Runs in the aligner's env, so imports no network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sida.classification.splits import Split
from sida.core.cells import Cells
from sida.core.fit import Run
from sida.methods.runner import run_method


def align(
    aligner: str, cells: Cells, split: Split, run: Run, settings: Mapping[str, Any] | None = None
) -> np.ndarray:
    """An integration method's embedding of `split.rows`. Removed blocks take no part."""
    return run_method(aligner, cells.subset(split.rows).without_labels(), run, settings).embedding
