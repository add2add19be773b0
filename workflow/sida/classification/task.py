"""The contract of a classifier module: `classify(task, run, **settings) -> Prediction`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sida import preprocess
from sida.core.cells import Cells, Expression
from sida.core.errors import InputError


class Features(NamedTuple):
    train: np.ndarray | sparse.csr_matrix
    validation: np.ndarray | sparse.csr_matrix | None
    test: np.ndarray | sparse.csr_matrix


@dataclass(frozen=True, eq=False)
class Task:
    """All that a classifier is given. It has no place for the test cells' labels."""

    train: Cells
    validation: Cells | None
    test: Expression
    aligned: Features | None = None
    """An aligner's output, for the classifiers that have one."""

    def logged(self, genes: int) -> Features:
        """Log expression of the genes that vary most among the training cells."""
        columns = training_genes(self.train, genes)
        return Features(
            self.train.expression.logged[:, columns],
            None if self.validation is None else self.validation.expression.logged[:, columns],
            self.test.logged[:, columns],
        )

    def validation_codes(self) -> np.ndarray:
        """The validation labels as positions in the training types, or -1 for another type."""
        assert self.validation is not None
        labels, types = self.validation.labels, self.train.types
        return np.where(np.isin(labels, types), np.searchsorted(types, labels), -1)


@dataclass(frozen=True, eq=False)
class Prediction:
    labels: np.ndarray
    """One for each test cell."""
    representation: np.ndarray | None = None
    """An embedding of the training cells, then of the test cells."""
    chosen: dict[str, float] = field(default_factory=dict)
    """What the validation cells chose; empty without any."""


def training_genes(train: Cells, count: int) -> np.ndarray:
    return preprocess.dispersed_genes(train.expression.values, train.expression.batch_codes, count)


def candidates(name: str, values: Sequence[float], fallback: float) -> list[float]:
    """The checked values of the list setting `name`, or `fallback` alone if it is empty."""
    if not all(type(value) in (int, float) and 0 < value < math.inf for value in values):
        raise InputError(f"Setting {name!r} is {values!r}. Give a list of numbers above 0.")
    return [float(value) for value in values] or [fallback]
