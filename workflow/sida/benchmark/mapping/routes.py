"""How well an atlas labels a batch that it was built without, by each route that labels take."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sida.benchmark.calls import agreement
from sida.benchmark.holdouts import Batches, Holdout, chosen_batches
from sida.benchmark.mapping.backproject import back_project
from sida.benchmark.mapping.ingest import transfer_labels
from sida.benchmark.truth import Truth
from sida.core.cells import UNLABELLED, Cells
from sida.labels.hierarchy import true_labels
from sida.model.reference import Reference


class Fold(NamedTuple):
    """A holdout with what a method made of it. No route is given more, so none sees the truth."""

    holdout: Holdout
    embedding: np.ndarray
    reference: Reference | None = None


class Projection(NamedTuple):
    """A fold's atlas as a target batch would measure it: all of it, or these rows and genes."""

    logged: Callable[[np.ndarray], np.ndarray]
    """Gives dense log expression for some of the `columns`."""
    rows: np.ndarray | slice = slice(None)
    columns: np.ndarray | slice = slice(None)


def _target_alone(fold: Fold, target: str) -> Projection:
    rows = np.flatnonzero(fold.holdout.given.expression.batches == target)
    logged = fold.holdout.given.expression.logged[rows].tocsc()
    return Projection(lambda columns: logged[:, columns].toarray(), rows)


def _back_projected(fold: Fold, target: str) -> Projection:
    return Projection(back_project(fold.holdout.given.expression, fold.embedding, target))


def _decoded(fold: Fold, target: str) -> Projection:
    assert fold.reference is not None
    columns = pd.Index(fold.holdout.test.genes).get_indexer(fold.reference.genes)
    shared, decode = (
        np.flatnonzero(columns >= 0),
        partial(fold.reference.corrected, fold.embedding, target),
    )
    return Projection(lambda some: decode(shared[some]), columns=columns[shared])


PROJECTIONS = {"baseline": _target_alone, "ingest": _back_projected, "corrected": _decoded}


def predict(
    route: str, fold: Fold, targets: Batches = "all", centring: str = "reference"
) -> Iterator[tuple[str, np.ndarray]]:
    """Each target, with the likeliest type of each query cell. The direct route has no target."""
    holdout = fold.holdout
    if route == "direct":
        assert fold.reference is not None
        mapped = fold.reference.map_values(*holdout.test.widest)
        yield "", mapped.table["best_label"].to_numpy(dtype=str)
        return
    most = targets if isinstance(targets, int) else None
    listed = chosen_batches(holdout.cells, "all" if most else targets, "mapping.targets")
    labels = true_labels(holdout.given)
    for target in [name for name in listed if name != holdout.name][:most]:
        atlas = PROJECTIONS[route](fold, target)
        known, query = labels[atlas.rows], holdout.test.logged[:, atlas.columns]
        if (known != UNLABELLED).any():
            yield target, transfer_labels(atlas.logged, known, query, centring, holdout.seed)


def mapping_table(cells: Cells, route: str, folds: Iterable[Fold], **ingest: Any) -> pd.DataFrame:
    """Calls are judged by their meaning, so "CD4 T" is right for a query's "T"."""
    meanings, records = Truth(cells), []
    for fold in folds:
        truth = meanings.labels[fold.holdout.scored]
        for target, calls in predict(route, fold, **ingest):
            scores = agreement(truth, meanings.read(meanings.spelled(calls), truth)).values()
            records.append((fold.holdout.name, target, *scores, (truth != UNLABELLED).sum()))
    return pd.DataFrame(records, columns=["query", "target", "accuracy", "macro_f1", "cells"])
