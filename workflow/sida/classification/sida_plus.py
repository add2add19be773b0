"""sida_plus as a classifier: a reference of the training cells labels each test cell."""

from typing import Any

import numpy as np

from sida.classification.task import Prediction, Task
from sida.core.fit import Run
from sida.model.fit import integrate


def classify(task: Task, run: Run, **settings: Any) -> Prediction:
    result = integrate(task.train, run, **settings)
    mapped = result.reference.map_values(task.test.values, task.test.genes)
    labels = mapped.table["best_label"].to_numpy(dtype=str)
    return Prediction(labels, np.vstack([result.embedding, mapped.embedding]))
