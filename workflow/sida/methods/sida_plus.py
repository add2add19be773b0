"""sida_plus among the compared methods. The model itself is in `sida.model`."""

from typing import Any

import numpy as np

from sida.core.fit import Result, Run
from sida.methods.task import Task
from sida.model.fit import integrate


def classify(task: Task, run: Run, **settings: Any) -> Result:
    """A reference of the training cells labels each test cell."""
    result = integrate(task.train, run, **settings)
    mapped = result.reference.map_values(*task.test.widest)
    calls = mapped.table["best_label"].to_numpy(dtype=str)
    return Result(np.vstack([result.embedding, mapped.embedding]), calls=calls)
