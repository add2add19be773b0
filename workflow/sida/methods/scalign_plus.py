"""scAlign+ (Johansen and Quon 2019): scAlign with a linear classifier on its embedding."""

from typing import Any

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods import scalign, training


def integrate(cells: Cells, run: Run, **settings: Any) -> Result:
    training.require_labels(cells, "scalign_plus")
    return scalign.embed_cells(cells, run, **settings)
