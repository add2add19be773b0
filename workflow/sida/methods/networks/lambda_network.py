"""LAmbDA (Johnson et al. 2019), in its form with one hidden layer.

A block is the cells of one type in one batch: what the paper calls an input label.
"""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.sparsefuncs import mean_variance_axis
from torch import nn

from sida.core.cells import Cells
from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.methods.networks import training

VARIABLE_SHARE = 0.2
CENTROID_SHRINKAGE = 0.01


def inputs(values: sparse.csr_matrix, fewest_genes: int) -> np.ndarray:
    """log2(per million / 10 + 1) of the most variable fifth of the genes seen in half the cells.

    Droplet data have few such genes, so the next most often seen make up `fewest_genes`.
    """
    logged = normalize(values.astype(np.float32), norm="l1")
    logged.data = np.log2(logged.data * 1e5 + 1)
    seen = logged.getnnz(axis=0)
    count = max(int((seen > logged.shape[0] / 2).sum() * VARIABLE_SHARE), fewest_genes)
    common = logged[:, np.argsort(-seen, kind="stable")[: round(count / VARIABLE_SHARE)]]
    _, variance = mean_variance_axis(common, axis=0)
    return common[:, np.argsort(-variance, kind="stable")[:count]].toarray()


def resample(blocks: np.ndarray, percentile: float, rng: np.random.Generator) -> np.ndarray:
    """Positions that give every block one size, repeating cells only in a block that is short."""
    sizes = np.bincount(blocks)
    size = max(round(float(np.percentile(sizes, percentile))), 1)
    members = (rng.permutation(np.flatnonzero(blocks == block)) for block in range(len(sizes)))
    return np.concatenate([np.resize(rows, size) for rows in members])


def pair_masks(types: np.ndarray, batches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Blocks × blocks: the pairs to pull together, and the weights of those to push apart."""
    same_type, same_batch = types[:, None] == types, batches[:, None] == batches
    return same_type & ~same_batch, (same_batch & ~same_type) / same_batch.sum(1, keepdims=True)


def centroid_distances(hidden: torch.Tensor, membership: torch.Tensor) -> torch.Tensor:
    """Squared distances between the blocks' centroids; `membership` is blocks × cells."""
    sizes = membership.sum(dim=1, keepdim=True) + CENTROID_SHRINKAGE * len(hidden)
    centroids = membership @ hidden / sizes
    lengths = centroids.square().sum(dim=1)
    return lengths[:, None] + lengths - 2 * centroids @ centroids.T


def integrate(
    cells: Cells,
    run: Run,
    *,
    fewest_genes: int,
    dimensions: int,
    initial_spread: float,
    percentile: float,
    fraction: float,
    dropout: float,
    pull: float,
    push: float,
    fit_steps: int,
    align_steps: int,
    learning_rate: float,
) -> Result:
    training.require_labels(cells, "lambda")
    if percentile > 100 or not 0 < fraction <= 1 or dropout >= 1:
        raise InputError(
            "A setting of lambda is out of range. Keep percentile at most 100, fraction above 0 "
            "and at most 1, and dropout below 1."
        )
    rng = np.random.default_rng(run.seed)
    matrix = inputs(cells.expression.values, fewest_genes)
    known = np.flatnonzero(cells.label_codes >= 0)
    pairs = np.stack([cells.label_codes, cells.expression.batch_codes], axis=1)[known]
    names, blocks = np.unique(pairs, axis=0, return_inverse=True)
    chosen = resample(blocks, percentile, rng)
    with training.seeded(run) as device:
        first, head = (
            nn.Linear(matrix.shape[1], dimensions),
            nn.Linear(dimensions, len(cells.types)),
        )
        for layer in (first, head):
            nn.init.normal_(layer.weight, std=initial_spread)
            nn.init.constant_(layer.bias, 0.1)
        encoder = nn.Sequential(first, nn.Dropout(dropout), nn.Hardtanh(-30, 30), nn.Sigmoid())
        network = nn.Sequential(encoder, head).to(device)
        together, apart = (training.tensor(mask, device) for mask in pair_masks(*names.T))

        def phase(positions: np.ndarray, steps: int, align: bool) -> dict[str, np.ndarray]:
            points = training.tensor(matrix[known[positions]], device)
            truth = training.tensor(pairs[positions, :1] == np.arange(len(cells.types)), device)
            membership = training.tensor(
                np.arange(len(names))[:, None] == blocks[positions], device
            )
            optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)

            def step(_: int) -> dict[str, float]:
                hidden = encoder(points)
                loss = (head(hidden).softmax(dim=1) - truth).square().sum(dim=1).mean()
                terms = {"label": loss}
                if align:
                    distances = centroid_distances(hidden, membership)
                    terms["same_type"] = (distances * together).mean()
                    terms["same_batch"] = (distances * apart).mean()
                    loss = loss + pull * terms["same_type"] - push * terms["same_batch"]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                return {term: value.item() for term, value in terms.items()}

            return training.train("lambda", steps, step)

        fitted = phase(chosen, fit_steps, align=False)
        subset = rng.permutation(chosen)[: max(round(fraction * len(chosen)), 1)]
        losses = phase(subset, align_steps, align=True)
        losses["label"] = np.concatenate([fitted["label"], losses["label"]])
        return Result(training.apply(encoder.eval(), matrix, device), losses)
