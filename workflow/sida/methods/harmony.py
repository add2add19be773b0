"""Harmony (Korsunsky et al. 2019), through harmonypy."""

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.core.harmony import run_harmony


def integrate(cells: Cells, run: Run, *, dimensions: int, theta: float) -> Result:
    expression = cells.expression
    return Result(run_harmony(expression.pcs[:, :dimensions], expression.factors, run, theta))
