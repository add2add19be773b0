"""Fitting any method on any holdout."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sida.benchmark.holdouts import Holdout
from sida.core.errors import InputWarning
from sida.core.fit import Result, Run
from sida.core.usage import usage
from sida.methods.runner import run_method
from sida.methods.task import Inputs, Task


def task_of(holdout: Holdout, aligned: np.ndarray | None = None) -> Task:
    """`aligned` is an aligner's embedding of the `pooled` cells."""
    validation = holdout.cells.subset(holdout.validation) if len(holdout.validation) else None
    inputs = None
    if aligned is not None:
        ends = np.cumsum([len(holdout.given), len(holdout.validation)])
        train, held, test = np.split(aligned, ends)
        inputs = Inputs(train, held if validation else None, test)
    return Task(holdout.given, validation, holdout.test, inputs)


def fit(
    method: str,
    holdout: Holdout,
    run: Run = Run(),  # noqa: B008 (it is frozen)
    settings: Mapping[str, Any] | None = None,
    step: str = "integrate",
    aligned: np.ndarray | None = None,
) -> Result:
    """One step of a method, under the holdout's seed. Its tables gain `cost` and `warnings`."""
    given = task_of(holdout, aligned) if step == "classify" else holdout.given
    start = usage()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        result = run_method(method, given, replace(run, seed=holdout.seed), settings, step)
    told = (str(w.message) for w in caught if issubclass(w.category, UserWarning | RuntimeWarning))
    warned = pd.DataFrame({"message": list(dict.fromkeys(told))}, dtype=object)
    print(*warned["message"], sep="\n")
    cost = pd.DataFrame([usage(start) | {"threads": run.threads}]).round(2)
    warned = warned.assign(holdout=holdout.name, seed=holdout.seed)
    return replace(result, tables=result.tables | {"cost": cost, "warnings": warned})
