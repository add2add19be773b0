"""sida_plus as a method: from cells to their embedding, annotation and reference."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sida.core.cells import UNLABELLED, Cells
from sida.core.design import CLEAR_SHARE
from sida.core.errors import InputError, InputWarning, warn
from sida.core.fit import Result, Run
from sida.labels.conclusions import completed, warnings_of
from sida.labels.tree import Tree
from sida.model import conclusions
from sida.model.atlas import Settings, fit_atlas
from sida.model.constants import Constants
from sida.model.hierarchy import UNKNOWN, Hierarchy
from sida.model.reference import Reference
from sida.model.reference.build import build_reference
from sida.model.reference.extension import extended


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """The result of sida_plus, with the reference that maps new cells."""

    tree: Tree
    set_aside: np.ndarray
    build: Callable[[], Reference]

    @cached_property
    def reference(self) -> Reference:
        """Built on first use, as it reads every gene."""
        return self.build()


def _tree(hierarchy: Hierarchy) -> Tree:
    nodes = (node for node in hierarchy.nodes if node != UNKNOWN)
    return Tree({}, {node: hierarchy.parents.get(node, "") for node in nodes}, {**hierarchy.terms})


def _with_narrow(first: Fit, cells: Cells, full: np.ndarray) -> Fit:
    """Add the cells with few genes to a fit of the `full` ones, as a query of its reference."""
    narrow, reference = cells.subset(np.flatnonzero(~full)), first.reference
    own, named = narrow.expression, UNKNOWN not in reference.types
    if len(narrow.types) and named:
        try:
            reference = extended(reference, narrow, "the data sets with few genes")
        except InputError as error:  # their labels teach nothing, but their cells can be placed
            warn([str(error)])
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # of the few genes
        mapped = reference.map_values(own.values, own.genes, own.batches, align=True)
    added: dict[str, Any] = {"doubted": False, "harmonised_label": UNLABELLED}
    added |= dict.fromkeys(("inferred_label", "inferred_subtype"), UNLABELLED)
    if named:
        answers = {"label": "predicted_label", "subtype": "best_label", "confidence": "confidence"}
        added |= {f"inferred_{key}": mapped.table[name] for key, name in answers.items()}
    parts = pd.DataFrame(first.annotations), pd.DataFrame(added, mapped.table.index)
    order = np.argsort(np.argsort(~full, kind="stable"))
    table, notes = pd.concat([part.astype(object) for part in parts]).iloc[order], {}
    for key, old in first.annotations.items():
        is_text = isinstance(old, pd.Categorical)
        notes[key] = pd.Categorical(table[key]) if is_text else table[key].to_numpy(old.dtype)
    embedding = np.vstack([first.embedding, mapped.embedding])[order]
    return replace(
        first,
        embedding=embedding,
        annotations=notes,
        tree=_tree(reference.hierarchy),
        build=lambda: reference,
    )


def _fitted(cells: Cells, run: Run, constants: Constants, settings: dict[str, Any]) -> Fit:
    if wide := cells.expression.wide:
        full = np.diff(wide.values.indptr) > 0
        if full.sum() > (~full).sum():
            own = replace(cells, expression=wide).subset(np.flatnonzero(full))
            first = _fitted(own, run, constants, settings)
            return first if full.all() else _with_narrow(first, cells, full)
    atlas = fit_atlas(cells, Settings(**settings), constants, run.seed, run.threads)
    notes = conclusions.annotations(atlas)
    if (kept := atlas.aligner.kept) and kept.shares.max() < CLEAR_SHARE:
        warn(
            [
                "sida_plus finds that the conditions differ little more than their own samples "
                "do, in every type, and keeps little of the difference."
            ]
        )
    design = cells.expression.design
    origin = {"seed": run.seed, "settings": settings, "parents": dict(cells.parents)}
    origin["design"] = {
        "batch_columns": list(cells.expression.factors),
        "conditions": design.levels.tolist() if design else [],
    }
    return Fit(
        atlas.embedding,
        annotations=notes,
        tables=conclusions.tables(cells, atlas, notes),
        tree=_tree(atlas.types.hierarchy),
        set_aside=atlas.types.set_aside,
        build=partial(build_reference, cells, atlas, origin),
    )


# Its matrix operations are small and many: threads within one gain little, and on a busy machine
# spend ten times the work waiting for each other. Blocks and waves run side by side instead.
@threadpool_limits.wrap(1)
def integrate(cells: Cells, run: Run, constants: Constants | None = None, **settings: Any) -> Fit:
    fit = _fitted(cells, run, constants or Constants(), settings)
    notes, tables = completed(cells, fit.annotations, fit.tree)
    warn([f"sida_plus {said}" for said in warnings_of(cells, notes, fit.tables, fit.set_aside)])
    return replace(fit, annotations=notes, tables=fit.tables | tables)
