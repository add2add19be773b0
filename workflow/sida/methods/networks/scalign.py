"""scAlign (Johansen and Quon 2019): a walk to another batch and back should end near its start."""

import math
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import nn

from sida.core.cells import Cells, Expression
from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.methods.networks import training
from sida.methods.scaling import scale_genes
from sida.preprocess import principal_components

WIDTHS = {"small": (128,), "large": (512, 256, 128)}
DROPOUT = 0.3
WEIGHT_PENALTY = 1e-4
DECAY, DECAY_SHARE = 0.33, 0.6
NEWTON_STEPS, LONGEST_STEP = 5, 1.5
TINY = 1e-8
LOWEST_LOGIT = -30.0


def inputs(expression: Expression, components: int | None) -> np.ndarray:
    """Variable genes scaled within each batch (or their components), in rows of unit length."""
    matrix = expression.logged_variable.toarray()
    for batch in range(len(expression.batch_names)):
        rows = expression.batch_codes == batch
        matrix[rows] = scale_genes(matrix[rows])
    return normalize(principal_components(matrix, components) if components else matrix)


def _softmax(logits: torch.Tensor) -> torch.Tensor:
    """By rows. The floor keeps out subnormal numbers, which slow a CPU down many times."""
    top = logits.detach().amax(dim=1, keepdim=True)
    return (logits - top).clamp(min=LOWEST_LOGIT).softmax(dim=1)


@torch.no_grad()
def affinities(points: torch.Tensor, perplexity: float) -> torch.Tensor:
    """Gaussian affinities with a zero diagonal, each row summing to 1 at the given perplexity."""
    count = len(points)
    target = math.log(max(min(perplexity, (count - 1) / 3), 1))
    lengths = points.square().sum(dim=1)
    squared = (lengths[:, None] + lengths - 2 * points @ points.T).fill_diagonal_(math.inf)
    squared = (squared - squared.amin(dim=1, keepdim=True)).fill_diagonal_(0)
    squared /= squared.mean(dim=1, keepdim=True) + TINY
    log_precision = torch.full_like(squared[:, :1], 1.5)
    for last in torch.arange(NEWTON_STEPS + 1) == NEWTON_STEPS:
        logits = (squared * -log_precision.exp()).clamp_(min=LOWEST_LOGIT)
        weights = logits.exp().fill_diagonal_(0)
        total = weights.sum(dim=1, keepdim=True)
        if not last:  # the entropy's slope in the log precision is minus the logits' variance
            mean = (weighted := weights * logits).sum(dim=1, keepdim=True) / total
            variance = (weighted * logits).sum(dim=1, keepdim=True) / total - mean.square()
            change = (total.log() - mean - target) / variance.clamp_(min=TINY)
            log_precision += change.clamp_(-LONGEST_STEP, LONGEST_STEP)
    return weights / total


def walk_loss(out: torch.Tensor, back: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Cross-entropy between `target` and where a round trip ends, if not at its start."""
    with training.halved(out.device):
        trips = (out @ back).float().fill_diagonal_(0)
    trips = trips / (trips.sum(dim=1, keepdim=True) + TINY)
    return -(target * (trips + TINY).log()).sum(dim=1).mean()


def alignment_loss(
    points: tuple[torch.Tensor, ...], embedded: tuple[torch.Tensor, ...], perplexity: float
) -> torch.Tensor:
    """The walk loss, summed over all ordered pairs of groups. No walk starts at a lone cell."""
    targets = {n: affinities(group, perplexity) for n, group in enumerate(points) if len(group) > 1}
    total = 0 * embedded[0].sum()
    for first, second in combinations(range(len(points)), 2):
        similarity = embedded[first] @ embedded[second].T
        out, back = _softmax(similarity), _softmax(similarity.T)
        if first in targets:
            total = total + walk_loss(out, back, targets[first])
        if second in targets:
            total = total + walk_loss(back, out, targets[second])
    return total


def build_encoder(features: int, size: str, dimensions: int, batch_norm: bool) -> nn.Sequential:
    if size not in WIDTHS:
        raise InputError(f"scAlign has no encoder {size!r}. Use {' or '.join(WIDTHS)}.")
    layers: list[nn.Module] = []
    for before, after in pairwise((features, *WIDTHS[size])):
        norm = [nn.BatchNorm1d(after)] if batch_norm else []
        layers += [nn.Linear(before, after), nn.ReLU(), *norm, training.Dropout(DROPOUT)]
    layers.append(nn.Linear(WIDTHS[size][-1], dimensions))
    for layer in layers:
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers)


def integrate(
    cells: Cells,
    run: Run,
    *,
    reduce: bool,
    components: int,
    encoder: str,
    batch_norm: bool,
    dimensions: int,
    perplexity: float,
    cells_per_batch: int,
    batches_per_step: int,
    steps: int,
    learning_rate: float,
    label_weight: float,
) -> Result:
    """With a `label_weight` this is scAlign+, which has a linear classifier on its embedding."""
    if label_weight:
        training.require_labels(cells, "scalign_plus")
    expression, rng = cells.expression, np.random.default_rng(run.seed)
    matrix = inputs(expression, components if reduce else None)
    members = [np.flatnonzero(expression.batches == name) for name in expression.batch_names]
    if len(members) == 1:
        members *= 2  # walks go between two draws from the one batch
    with training.seeded(run) as device:
        network = build_encoder(matrix.shape[1], encoder, dimensions, batch_norm).to(device)
        head = nn.Linear(dimensions, max(len(cells.types), 1)).to(device)
        parameters = [*network.parameters(), *head.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": 2 * WEIGHT_PENALTY},
            {"params": [p for p in parameters if p.ndim == 1]},
        ]
        optimiser = torch.optim.Adam(groups, learning_rate, fused=True)
        decay = DECAY ** (1 / (DECAY_SHARE * steps))
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, decay)
        labels = torch.as_tensor(cells.label_codes, device=device)

        def step(_: int) -> dict[str, float]:
            batches = rng.permutation(len(members))[: max(batches_per_step, 2)]
            drawn = [rng.permutation(members[batch])[:cells_per_batch] for batch in batches]
            rows, sizes = np.concatenate(drawn), [len(group) for group in drawn]
            points = training.tensor(matrix[rows], device)
            with training.halved(device):
                embedded = network(points).float()
            loss = alignment_loss(points.split(sizes), embedded.split(sizes), perplexity)
            terms = {"walk": loss.item()}
            if label_weight:
                each = nn.functional.cross_entropy(
                    head(embedded), labels[rows], ignore_index=-1, reduction="none"
                )
                known = (labels[rows] >= 0).split(sizes)
                label_loss = torch.stack(
                    [
                        e.sum() / k.sum().clamp(min=1)
                        for e, k in zip(each.split(sizes), known, strict=True)
                    ]
                ).sum()
                loss, terms["label"] = loss + label_weight * label_loss, label_loss.item()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            return terms

        losses = training.train("scalign_plus" if label_weight else "scalign", steps, step)
        return Result(training.apply(network.eval(), matrix, device), losses)
