"""scDGN's network without the adversary: the baseline that the others are tested against."""

from typing import Any

import numpy as np

from sida.classification.networks import activation_scores, train_and_predict
from sida.classification.task import Prediction, Task
from sida.core.cells import Cells
from sida.core.fit import Run


def classify(task: Task, run: Run, *, genes: int, **settings: Any) -> Prediction:
    return train_and_predict(task, task.logged(genes), run, settings)


def gene_scores(cells: Cells, run: Run, **settings: Any) -> tuple[np.ndarray, np.ndarray]:
    return activation_scores(cells, run, **settings)
