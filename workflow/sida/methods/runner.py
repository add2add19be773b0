"""The one way in which a method is called."""

import importlib
import importlib.util
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.labels.hierarchy import collapse
from sida.methods import catalogue

if TYPE_CHECKING:
    from sida.model.fit import Fit


def is_available(method: catalogue.Method) -> bool:
    if package := method.needs.get("r_package"):
        probe = ["Rscript", "-e", f"find.package('{package}')"]
        return (
            bool(shutil.which("Rscript"))
            and not subprocess.run(probe, capture_output=True).returncode
        )
    return "module" not in method.needs or bool(importlib.util.find_spec(method.needs["module"]))


def visible(cells: Cells, method: catalogue.Method) -> Cells:
    if method.labels == "none":
        return cells.without_labels()
    if method.labels == "collapsed":
        return cells.with_labels(collapse(cells.labels, cells.parents))
    return cells


def fit_reference(
    name: str, cells: Cells, run: Run, settings: Mapping[str, Any] | None = None
) -> "Fit":
    """Run a method whose entry has `maps_queries`."""
    return cast("Fit", run_method(name, cells, run, settings))


def run_method(
    name: str, cells: Cells, run: Run, settings: Mapping[str, Any] | None = None
) -> Result:
    """Run a registered method. An unsupervised one is never handed a label."""
    method = catalogue.method(name)
    configured = method.configured(settings or {})
    if not is_available(method):
        raise InputError(f"{name} is not installed here. {method.needs['how']}")
    module = importlib.import_module(method.module)
    with threadpool_limits(run.threads):
        result: Result = module.integrate(visible(cells, method), run, **configured)
    embedding = np.ascontiguousarray(result.embedding, dtype=np.float32)
    if embedding.ndim != 2 or len(embedding) != len(cells):
        raise RuntimeError(f"{name} returned shape {embedding.shape} for {len(cells)} cells")
    if not np.isfinite(embedding).all():
        raise InputError(f"{name} diverged: its embedding is not finite. Lower its learning rate.")
    return replace(result, embedding=embedding)
