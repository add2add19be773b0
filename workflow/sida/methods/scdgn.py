"""scDGN (Ge et al. 2021): a classifier whose hidden layer is trained to hide the batch."""

from typing import Any

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods.label_network import embed_cells


def integrate(cells: Cells, run: Run, **settings: Any) -> Result:
    return embed_cells("scdgn", cells, run, **settings)
