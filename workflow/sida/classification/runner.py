"""The one way in which a classifier is called, and the place where test labels are withheld."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sida.classification import catalogue
from sida.classification.outcome import Outcome
from sida.classification.splits import Split, training_labels
from sida.classification.task import Features, Task
from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Run


def make_task(cells: Cells, split: Split, aligned: np.ndarray | None = None) -> Task:
    cells = cells.with_labels(training_labels(cells, split.test))
    validates = len(split.validation) > 0
    features = None
    if aligned is not None:
        ends = np.cumsum([len(split.train), len(split.validation)])
        train, validation, test = np.split(aligned, ends)
        features = Features(train, validation if validates else None, test)
    return Task(
        cells.subset(split.train),
        cells.subset(split.validation) if validates else None,
        cells.subset(split.test).expression,
        features,
    )


def classify(
    name: str,
    cells: Cells,
    split: Split,
    run: Run,
    settings: Mapping[str, Any] | None = None,
    aligned: np.ndarray | None = None,
) -> Outcome:
    """Run a registered classifier. One with an aligner needs `aligned`, from `align.align`."""
    entry = catalogue.classifier(name)
    configured = entry.configured(settings or {})
    if entry.aligner and (aligned is None or len(aligned) != len(split.rows)):
        raise InputError(
            f"{name} needs an embedding of the {len(split.rows)} cells of split {split.name}. "
            f"Align that split with {entry.aligner} first."
        )
    task = make_task(cells, split, aligned if entry.aligner else None)
    module = importlib.import_module(entry.module)
    with threadpool_limits(run.threads):
        return Outcome(name, split.name, run.seed, module.classify(task, run, **configured))
