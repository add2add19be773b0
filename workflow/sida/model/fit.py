"""The steps of sida_plus, in order."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.design import CLEAR_SHARE
from sida.core.errors import InputWarning, warn
from sida.core.fit import Result, Run
from sida.model.alignment import align, soft_clusters
from sida.model.annotation import conclusions
from sida.model.annotation.cell_types import CellTypes, infer_types
from sida.model.axes import expression_axes
from sida.model.conditions import keep_condition
from sida.model.constants import FITTING
from sida.model.coordinates import type_axes
from sida.model.features import profiles
from sida.model.reference import Reference
from sida.model.reference.build import Training, build_reference
from sida.model.reference.classifier import UNKNOWN
from sida.model.reference.extension import extended

UNPREDICTABLE = (
    "sida_plus cannot predict the labels from expression, and aligns the batches without them. "
    "Check that the label column belongs to these cells."
)


NOT_REPLICATED = (
    "sida_plus finds that the conditions differ little more than their own samples do, in every "
    "type, and keeps little of the difference."
)


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """The result of sida_plus, with the reference that maps new cells."""

    build: Callable[[], Reference]

    @cached_property
    def reference(self) -> Reference:
        """Built on first use, as its calibration costs more than the integration."""
        return self.build()


def _training(
    cells: Cells, found: CellTypes | None, axes: np.ndarray, origin: dict[str, Any]
) -> Training:
    if not found:
        doubted = np.zeros(len(cells), dtype=bool)
        return Training(cells.expression, axes, cells.types, cells.label_codes, doubted, origin)
    types = np.where(found.names[found.taught] == UNLABELLED, -1, found.taught)
    doubted = (types >= 0) & (found.posterior.given_label.argmax(axis=1) != types)
    return Training(cells.expression, axes, found.names, types, doubted, origin)


def _aligned(
    points: np.ndarray,
    expression: Expression,
    found: CellTypes | None,
    states: bool,
    spreads: bool,
    run: Run,
) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    """By type, or without labels by Harmony, whose clusters then stand for the types."""

    def aligned(rows: np.ndarray | slice) -> np.ndarray:
        if found:
            batch_codes = np.unique(expression.batch_codes[rows], return_inverse=True)[1]
            own = found.posterior.given_label[rows], found.posterior.predicted[rows]
            return align(points[rows], batch_codes, own, states, spreads, run.seed)
        from sida.core.harmony import run_harmony

        factors = expression.factors.iloc[rows]
        return run_harmony(points[rows], factors, run, FITTING.harmony_theta).astype(np.float32)

    together = aligned(slice(None))
    if not expression.design:
        return together, {}
    if found:
        members = found.posterior.given_label, found.posterior.predicted
    else:
        members = (soft_clusters(together, run.seed),) * 2
    embedding, kept = keep_condition(
        points, together, aligned, expression.batch_codes, expression.design, members
    )
    if kept.max() < CLEAR_SHARE:
        warn([NOT_REPLICATED])
    if not found:
        return embedding, {}
    table = pd.DataFrame({"type": found.names.astype(object), "kept": kept})
    return embedding, {"condition_kept": table}


def _with_narrow(first: Fit, cells: Cells, full: np.ndarray) -> Fit:
    """Add the cells that have few genes to a fit of the `full` ones, by extending its reference."""
    narrow, reference = cells.subset(np.flatnonzero(~full)), first.reference
    if len(narrow.types) and UNKNOWN not in reference.types:
        reference = extended(reference, narrow, "the data sets with few genes")
    own = narrow.expression
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # of the few genes
        mapped = reference.map_values(own.values, own.genes, own.batches, align=True)
    added = conclusions.annotations(narrow, None)
    if any(first.annotations["inferred_label"]):
        added["inferred_label"] = mapped.table["predicted_label"].to_numpy(dtype=str)
        added["inferred_confidence"] = mapped.table["confidence"].to_numpy()
    order = np.argsort(np.argsort(~full, kind="stable"))
    notes = {key: np.r_[values, added[key]][order] for key, values in first.annotations.items()}
    tables = first.tables | {"label_types": conclusions.label_types(cells, notes["inferred_label"])}
    embedding = np.vstack([first.embedding, mapped.embedding])[order]
    return Fit(embedding, annotations=notes, tables=tables, build=lambda: reference)


# Its matrix operations are small and many: threads within one gain little, and on a busy machine
# spend ten times the work waiting for each other. Whole folds run side by side instead.
@threadpool_limits.wrap(1)
def integrate(
    cells: Cells,
    run: Run,
    *,
    dimensions: int,
    separation: float,
    states: bool,
    spreads: bool,
    doubt: bool,
    infer_depth: bool,
) -> Fit:
    settings = {key: value for key, value in locals().items() if key not in ("cells", "run")}
    if wide := cells.expression.wide:
        full = np.diff(wide.values.indptr) > 0
        if full.mean() > 0.5:
            first = integrate(
                replace(cells, expression=wide).subset(np.flatnonzero(full)), run, **settings
            )
            return first if full.all() else _with_narrow(first, cells, full)
    logged, batch_codes = cells.expression.logged_variable, cells.expression.batch_codes
    axes, points = expression_axes(logged, batch_codes, dimensions, run)
    found = None
    if len(cells.types) > 1:
        found = infer_types(cells, profiles(logged), points, run, doubt, infer_depth)
        if found.kappa < FITTING.least_kappa:
            found = None
        warn(conclusions.warnings_of(found) if found else [UNPREDICTABLE])
    if found and separation:
        added = type_axes(points, found.products, batch_codes, found.posterior.given_label)
        points = np.hstack([points, separation * added])
    embedding, tables = _aligned(points, cells.expression, found, states, spreads, run)
    notes = conclusions.annotations(cells, found)
    tables["label_types"] = conclusions.label_types(cells, notes["inferred_label"])
    origin = {"seed": run.seed, "settings": settings, "parents": dict(cells.parents)}
    design = cells.expression.design
    origin["design"] = {
        "batch_columns": list(cells.expression.factors),
        "conditions": design.levels.tolist() if design else [],
    }
    training = _training(cells, found, axes, origin | {"constants": asdict(FITTING)})
    return Fit(
        embedding,
        annotations=notes,
        tables=tables,
        build=partial(build_reference, training, embedding),
    )
