"""What a classifier is given, and what classifiers share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida import preprocess
from sida.core.cells import Cells, Expression
from sida.core.errors import InputError
from sida.core.fit import Result


class Inputs(NamedTuple):
    train: np.ndarray | sparse.csr_matrix
    validation: np.ndarray | sparse.csr_matrix | None
    test: np.ndarray | sparse.csr_matrix


@dataclass(frozen=True, eq=False)
class Task:
    """All that a classifier is given. It has no place for the test cells' labels."""

    train: Cells
    validation: Cells | None
    test: Expression
    aligned: Inputs | None = None
    """An aligner's output, for the classifiers that have one."""

    def logged(self, genes: int) -> Inputs:
        """Log expression of the genes that vary most among the training cells."""
        columns = training_genes(self.train, genes)
        return Inputs(
            self.train.expression.logged[:, columns],
            None if self.validation is None else self.validation.expression.logged[:, columns],
            self.test.logged[:, columns],
        )

    def validation_codes(self) -> np.ndarray:
        """The validation labels as positions in the training types, or -1 for another type."""
        assert self.validation is not None
        labels, types = self.validation.labels, self.train.types
        return np.where(np.isin(labels, types), np.searchsorted(types, labels), -1)


def training_genes(train: Cells, count: int) -> np.ndarray:
    return preprocess.dispersed_genes(train.expression.values, train.expression.batch_codes, count)


def candidates(name: str, values: Sequence[float], fallback: float) -> list[float]:
    """The checked values of the list setting `name`, or `fallback` alone if it is empty."""
    if not all(type(value) in (int, float) and 0 < value < math.inf for value in values):
        raise InputError(f"Setting {name!r} is {values!r}. Give a list of numbers above 0.")
    return [float(value) for value in values] or [fallback]


def ranking(cells: Cells, columns: np.ndarray, scores: np.ndarray) -> Result:
    """The table `ranking`: for each type, the genes by |score|. `scores` is types × `columns`."""
    order = np.argsort(-np.abs(scores), axis=1, kind="stable")
    table = {
        "cell_type": np.repeat(cells.types, len(columns)),
        "rank": np.tile(np.arange(1, len(columns) + 1), len(scores)),
        "gene": cells.expression.genes[columns][order].ravel(),
        "score": np.take_along_axis(scores, order, axis=1).ravel(),
    }
    return Result(tables={"ranking": pd.DataFrame(table)})
