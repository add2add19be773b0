"""Multinomial logistic regression with a ridge penalty: what a user would try first."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods.task import Task, candidates, ranking, training_genes

ITERATIONS = 1000


def _fit(matrix: sparse.csr_matrix, codes: np.ndarray, penalty: float) -> LogisticRegression:
    strength = 1 / penalty if penalty else np.inf
    return LogisticRegression(C=strength, max_iter=ITERATIONS).fit(matrix, codes)


def classify(
    task: Task, run: Run, *, genes: int, penalty: float, search_penalties: list[float]
) -> Result:
    features, codes = task.logged(genes), task.train.label_codes
    search = candidates("search_penalties", search_penalties, penalty)
    if task.validation is None:
        model, chosen = _fit(features.train, codes, penalty), {}
    else:
        models = [_fit(features.train, codes, value) for value in search]
        scores = [each.score(features.validation, task.validation_codes()) for each in models]
        best = int(np.argmax(scores))
        model = models[best]
        chosen = {"penalty": search[best], "validation_accuracy": float(scores[best])}
    return Result(calls=task.train.types[model.predict(features.test)], chosen=chosen)


def rank_genes(cells: Cells, run: Run, *, genes: int, penalty: float) -> Result:
    columns = training_genes(cells, genes)
    coefficients = _fit(cells.expression.logged[:, columns], cells.label_codes, penalty).coef_
    if len(cells.types) == 2:  # one row, for the second type against the first
        coefficients = np.vstack([-coefficients, coefficients])
    return ranking(cells, columns, coefficients)
