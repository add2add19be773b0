"""scDGN (Ge et al. 2021), and its baseline without the adversary (Lin et al. 2017)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sida import preprocess
from sida.core.cells import Cells
from sida.core.fit import Result, Run
from sida.methods.networks import training
from sida.methods.networks.label_network import Network, fit
from sida.methods.task import Inputs, Task, candidates, ranking, training_genes

ASCENT_STEPS = 100


def integrate(cells: Cells, run: Run, *, genes: int, **settings: Any) -> Result:
    """Train on the labelled cells' variable genes, and give every cell's last hidden layer."""
    training.require_labels(cells, "scdgn" if settings.get("adversary_weight") else "nn")
    expression, known = cells.expression, cells.label_codes >= 0
    matrix = preprocess.log_normalise(expression.values, training_genes(cells, genes))
    fitted = fit(
        matrix[known], cells.label_codes[known], expression.batch_codes[known], run, **settings
    )
    return Result(fitted.network.embed(matrix), fitted.losses)


def _standardised(aligned: Inputs) -> Inputs:
    """Aligners differ a hundredfold in scale, so one factor brings each to unit variance."""
    centre = aligned.train.mean(axis=0)
    spread = np.std(aligned.train - centre) or 1.0
    return Inputs._make(None if part is None else (part - centre) / spread for part in aligned)


def classify(
    task: Task,
    run: Run,
    *,
    search_weights: Sequence[float] | None = None,
    search_margins: Sequence[float] = (),
    **settings: Any,
) -> Result:
    """Validation cells, if there are any, choose the epoch and, in a search, λ and the margin."""
    inputs = _standardised(task.aligned) if task.aligned else task.logged(settings.pop("genes"))
    train, held, search = task.train, None, [dict[str, float]()]
    if inputs.validation is not None:
        held = inputs.validation, task.validation_codes()
    if search_weights is not None:
        weights = candidates("search_weights", search_weights, settings["adversary_weight"])
        margins = candidates("search_margins", search_margins, settings["margin"])
        if held:
            search = [{"adversary_weight": w, "margin": m} for w in weights for m in margins]
    codes = (train.label_codes, train.expression.batch_codes)
    fits = ((fit(inputs.train, *codes, run, held, **{**settings, **c}), c) for c in search)
    best, changes = max(fits, key=lambda pair: pair[0].validation_accuracy or 0.0)
    chosen: dict[str, float] = {}
    if best.validation_accuracy is not None:
        chosen = {"epoch": best.epoch, **changes, "validation_accuracy": best.validation_accuracy}
    embedding = np.vstack([best.network.embed(inputs.train), best.network.embed(inputs.test)])
    return Result(embedding, calls=train.types[best.network.predict(inputs.test)], chosen=chosen)


def maximise_activation(network: Network) -> np.ndarray:
    """Types × genes: the input reached by climbing each type's logit from zero, with step 1."""
    weight = network.label_head.weight
    points = weight.new_zeros(len(weight), network.get_parameter("encoder.0.weight").shape[0])
    for _ in range(ASCENT_STEPS):
        points.requires_grad_()
        (gradient,) = torch.autograd.grad(network(points).trace(), points)
        points = points.detach() + gradient
    return points.cpu().numpy()


def rank_genes(cells: Cells, run: Run, *, genes: int, **settings: Any) -> Result:
    columns, expression = training_genes(cells, genes), cells.expression
    matrix = expression.logged[:, columns]
    fitted = fit(matrix, cells.label_codes, expression.batch_codes, run, **settings)
    with training.seeded(run):
        return ranking(cells, columns, maximise_activation(fitted.network))
