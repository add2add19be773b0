"""The baseline network, trained on an aligner's embedding of the training and test cells."""

from typing import Any

import numpy as np

from sida.classification.networks import train_and_predict
from sida.classification.task import Features, Prediction, Task
from sida.core.fit import Run


def classify(task: Task, run: Run, **settings: Any) -> Prediction:
    """Aligners differ a hundredfold in scale, so one factor brings each to unit variance."""
    assert task.aligned is not None
    train, validation, test = task.aligned
    centre = train.mean(axis=0)
    spread = np.std(train - centre) or 1.0
    features = Features(
        (train - centre) / spread,
        None if validation is None else (validation - centre) / spread,
        (test - centre) / spread,
    )
    return train_and_predict(task, features, run, settings)
