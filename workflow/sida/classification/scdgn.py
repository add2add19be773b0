"""scDGN as a classifier. Validation cells, if there are any, choose its λ and margin."""

from typing import Any

import numpy as np

from sida.classification.networks import activation_scores, train_and_predict
from sida.classification.task import Prediction, Task, candidates
from sida.core.cells import Cells
from sida.core.fit import Run


def classify(
    task: Task,
    run: Run,
    *,
    genes: int,
    search_weights: list[float],
    search_margins: list[float],
    **settings: Any,
) -> Prediction:
    weights = candidates("search_weights", search_weights, settings["adversary_weight"])
    margins = candidates("search_margins", search_margins, settings["margin"])
    search = [{"adversary_weight": w, "margin": m} for w in weights for m in margins]
    if task.validation is None:
        search = [{}]
    return train_and_predict(task, task.logged(genes), run, settings, search)


def gene_scores(
    cells: Cells,
    run: Run,
    *,
    search_weights: list[float],
    search_margins: list[float],
    **settings: Any,
) -> tuple[np.ndarray, np.ndarray]:
    return activation_scores(cells, run, **settings)
