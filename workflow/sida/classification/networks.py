"""What the classifiers built on scDGN's network share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from sida.classification.task import Features, Prediction, Task, training_genes
from sida.core.cells import Cells
from sida.core.fit import Run
from sida.methods import training
from sida.methods.label_network import Network, fit

ASCENT_STEPS = 100


def train_and_predict(
    task: Task,
    features: Features,
    run: Run,
    settings: Mapping[str, Any],
    search: Sequence[Mapping[str, float]] = ({},),
) -> Prediction:
    """Train once for each entry of `search`, and predict with the best on the validation cells."""
    train = task.train
    held = None if features.validation is None else (features.validation, task.validation_codes())
    codes = (train.label_codes, train.expression.batch_codes)
    fits = ((fit(features.train, *codes, run, held, **{**settings, **c}), c) for c in search)
    best, changes = max(fits, key=lambda pair: pair[0].validation_accuracy or 0.0)
    chosen: dict[str, float] = {}
    if best.validation_accuracy is not None:
        chosen = {"epoch": best.epoch, **changes, "validation_accuracy": best.validation_accuracy}
    network = best.network
    labels = train.types[network.predict(features.test)]
    representation = np.vstack([network.embed(features.train), network.embed(features.test)])
    return Prediction(labels, representation, chosen)


def maximise_activation(network: Network) -> np.ndarray:
    """Types × genes: the input reached by climbing each type's logit from zero, with step 1."""
    weight = network.label_head.weight
    points = weight.new_zeros(len(weight), network.get_parameter("encoder.0.weight").shape[0])
    for _ in range(ASCENT_STEPS):
        points.requires_grad_()
        (gradient,) = torch.autograd.grad(network(points).trace(), points)
        points = points.detach() + gradient
    return points.cpu().numpy()


def activation_scores(
    cells: Cells, run: Run, *, genes: int, **settings: Any
) -> tuple[np.ndarray, np.ndarray]:
    columns, expression = training_genes(cells, genes), cells.expression
    matrix = expression.logged[:, columns]
    fitted = fit(matrix, cells.label_codes, expression.batch_codes, run, **settings)
    with training.seeded(run):
        return columns, maximise_activation(fitted.network)
