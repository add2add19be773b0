"""The one way in which a method is called."""

import importlib
import importlib.util
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.core.parallel import using
from sida.labels.hierarchy import finest_labels, true_labels
from sida.methods import catalogue
from sida.methods.task import Task


def is_available(method: catalogue.Method) -> bool:
    if package := method.needs.get("r_package"):
        probe = ["Rscript", "-e", f"find.package('{package}')"]
        return (
            bool(shutil.which("Rscript"))
            and not subprocess.run(probe, capture_output=True).returncode
        )
    return "module" not in method.needs or bool(importlib.util.find_spec(method.needs["module"]))


def visible(cells: Cells, method: catalogue.Method) -> Cells:
    if method.labels == "collapsed":
        return cells.with_labels(true_labels(cells))
    if method.labels == "finest":
        return cells.with_labels(finest_labels(cells))
    return cells if method.supervised else cells.without_labels()


def run_method(
    name: str,
    given: Cells | Task,
    run: Run,
    settings: Mapping[str, Any] | None = None,
    step: str = "integrate",
) -> Result:
    """Run one step of a registered method. An unsupervised one is never handed a label."""
    method = catalogue.method(name, step)
    configured = method.configured(settings or {})
    if not is_available(method):
        raise InputError(f"{name} is not installed here. {method.needs['how']}")
    if isinstance(given, Cells):
        given = visible(given, method)
        configured = {key: value for key, value in configured.items() if key not in method.search}
    function = getattr(importlib.import_module(method.module_path), step)
    with using(run.threads):
        result: Result = function(given, run, **configured, **method.fixed)
    embedding = np.ascontiguousarray(result.embedding, dtype=np.float32)
    if step == "integrate" and (embedding.ndim != 2 or len(embedding) != len(cast(Cells, given))):
        raise RuntimeError(f"{name} returned shape {embedding.shape}, not a row for each cell")
    if not np.isfinite(embedding.sum(dtype=np.float64)):
        raise InputError(f"{name} diverged: its embedding is not finite. Lower its learning rate.")
    return replace(result, embedding=embedding)
