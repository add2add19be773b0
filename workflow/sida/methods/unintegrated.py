"""The control that does nothing: a joint PCA."""

from sida.core.cells import Cells
from sida.core.fit import Result, Run


def integrate(cells: Cells, run: Run, *, dimensions: int) -> Result:
    return Result(cells.expression.pcs[:, :dimensions])
