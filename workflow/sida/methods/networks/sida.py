"""SIDA (Sun & Qiu 2023): a Siamese convolutional network that aligns batches by their labels.

The network, loss, cap and embedding layer are the authors'. Their fixed list of millions of pairs
is not: each step encodes one minibatch once and takes the loss over all its cross-batch pairs.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sida.core.cells import Cells, Expression
from sida.core.fit import Result, Run
from sida.core.groups import rows_by_group
from sida.methods.networks import training
from sida.preprocess import COMPONENTS

CONVOLUTIONS = (  # output channels, kernel, dropout after the ReLU
    (64, 5, 0.0),
    (64, 5, 0.0),
    (64, 3, 0.0),
    (64, 3, 0.2),
    (32, 3, 0.0),
    (32, 3, 0.0),
    (32, 3, 0.0),
    (32, 1, 0.25),
    (32, 1, 0.0),
    (256, 1, 0.0),
    (32, 1, 0.0),
    (128, 1, 0.25),
)
CLASSIFICATION_WEIGHT = 0.4
MATCHING_SHARE = 1 / 3  # the authors draw two pairs of different labels for each matching pair
MARGIN = 1.0
STEPS_PER_AXES, FEWEST_AXES = 1_500, 3
SMALLEST_SQUARED_DISTANCE = 1e-5


class Network(nn.Module):
    def __init__(self, types: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels, length = 1, COMPONENTS
        for width, kernel, dropout in CONVOLUTIONS:
            # 2-D with height 1 is the same convolution, and can run channels-last, which is faster.
            layers += [nn.Conv2d(channels, width, (1, kernel)), nn.ReLU(inplace=True)]
            if dropout:
                layers.append(training.Dropout(dropout))
            channels, length = width, length - kernel + 1
        self.encoder = nn.Sequential(
            nn.Unflatten(1, (1, 1, COMPONENTS)),
            *layers,
            nn.Flatten(),
            nn.Linear(channels * length, 64),
            nn.ReLU(),
        )
        self.head = nn.Sequential(
            training.Dropout(0.5), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()
        )
        self.classifier = nn.Linear(32, types)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                assert layer.bias is not None
                nn.init.zeros_(layer.bias)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def embed(self, scores: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(scores))


def contrastive_loss(
    encoded: torch.Tensor, labels: torch.Tensor, batches: torch.Tensor
) -> torch.Tensor:
    """Over pairs from different batches: d² where labels match, and (1 − d)₊² where they differ."""
    lengths = encoded.square().sum(1)
    squared = lengths[:, None] + lengths - 2 * encoded @ encoded.T
    squared = squared.clamp_min(SMALLEST_SQUARED_DISTANCE)
    across, same = batches[:, None] != batches, labels[:, None] == labels

    def mean(values: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
        return (values * pairs).sum() / pairs.sum().clamp_min(1)

    pull = mean(squared, across & same)
    push = mean(functional.relu(MARGIN - squared.sqrt()).square(), across & ~same)
    return MATCHING_SHARE * pull + (1 - MATCHING_SHARE) * push


def capped_rows(cells: Cells, cap: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `cap` labelled cells of each type in each batch."""
    rows = rng.permutation(np.flatnonzero(cells.label_codes >= 0))
    groups = cells.expression.batch_codes[rows] * len(cells.types) + cells.label_codes[rows]
    return np.concatenate([rows[members[:cap]] for members in rows_by_group(groups)])


def inputs(expression: Expression, most_own_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's scores, and the code of the axes that they are on.

    The network is not told the batch, and cannot learn a map for each of many sets of axes. So
    more than `most_own_axes` batches share one.
    """
    if len(expression.batch_names) > most_own_axes:
        return expression.shared_pcs, np.zeros_like(expression.batch_codes)
    return expression.batch_pcs, expression.batch_codes


def default_steps(sets_of_axes: int) -> int:
    return STEPS_PER_AXES * max(sets_of_axes, FEWEST_AXES)


def integrate(
    cells: Cells,
    run: Run,
    *,
    steps: int,
    minibatch: int,
    learning_rate: float,
    cap: int,
    most_own_axes: int,
) -> Result:
    training.require_labels(cells, "sida")
    rng = np.random.default_rng(run.seed)
    rows = capped_rows(cells, cap, rng)
    every, axes = inputs(cells.expression, most_own_axes)
    steps = steps or default_steps(len(set(axes[rows])))
    with training.seeded(run) as device:
        scores = training.tensor(every[rows], device)
        labels = torch.as_tensor(cells.label_codes[rows], device=device)
        batches = torch.as_tensor(cells.expression.batch_codes[rows], device=device)
        network = Network(len(cells.types)).to(device)
        optimiser = torch.optim.Adam(network.parameters(), learning_rate, eps=1e-7, fused=True)
        warm_up = max(1, steps // 10)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda done: min((done + 1) / warm_up, (steps - done) / steps / 0.9)
        )

        def step(_: int) -> dict[str, float]:
            drawn = torch.as_tensor(rng.choice(len(rows), min(minibatch, len(rows)), replace=False))
            with training.halved(device):
                encoded = network.encoder(scores[drawn]).float()
            logits = network.classifier(network.head(encoded))
            classification = functional.cross_entropy(logits, labels[drawn])
            contrastive = contrastive_loss(encoded, labels[drawn], batches[drawn])
            optimiser.zero_grad()
            weight = CLASSIFICATION_WEIGHT
            (weight * classification + (1 - weight) * contrastive).backward()
            optimiser.step()
            schedule.step()
            return {"classification": classification.item(), "contrastive": contrastive.item()}

        losses = training.train("sida", steps, step)
        embedding = training.apply(network.eval().embed, every, device)
    return Result(embedding, losses)
