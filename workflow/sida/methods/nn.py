"""scDGN's baseline (Lin et al. 2017): the same classifier with no adversary."""

from typing import Any

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods.label_network import embed_cells


def integrate(cells: Cells, run: Run, **settings: Any) -> Result:
    return embed_cells("nn", cells, run, adversary_weight=0.0, **settings)
