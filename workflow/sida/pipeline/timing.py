"""Running a method for the workflow, with what it cost."""

from collections.abc import Mapping
from typing import Any

from sida.core.cells import Cells
from sida.core.fit import Run
from sida.methods.runner import run_method
from sida.pipeline.usage import Usage


def timed_run(name: str, cells: Cells, run: Run, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays of an embedding file."""
    start = Usage.now()
    result = run_method(name, cells, run, settings)
    cost = Usage.now().since(start)._asdict() | {"threads": run.threads}
    return {
        "embedding": result.embedding,
        **{f"cost/{measure}": amount for measure, amount in cost.items()},
        **{f"loss/{term}": curve for term, curve in result.losses.items()},
        **{f"annotation/{column}": values for column, values in result.annotations.items()},
    }
