import numpy as np
import pytest
import torch

from sida.core.fit import Run
from sida.methods.networks import scalign
from sida.methods.runner import run_method

from .cases import blocks_of_cells, mixing, transfer

QUICK = {"encoder": "small", "learning_rate": 0.01, "cells_per_batch": 45, "perplexity": 10.0}


def embed(name, cells, steps):
    return run_method(name, cells, Run(), {**QUICK, "steps": steps}).embedding


@pytest.mark.parametrize(("count", "reached"), [(150, 30), (16, 5)])
def test_affinities_reach_the_perplexity_or_what_a_small_batch_allows(count, reached):
    points = torch.randn(count, 10, generator=torch.Generator().manual_seed(0))
    affinities = scalign.affinities(points, 30)
    assert not affinities.diagonal().any()
    np.testing.assert_allclose(affinities.sum(dim=1), 1, rtol=1e-5)
    np.testing.assert_allclose(torch.special.entr(affinities).sum(dim=1).exp(), reached, rtol=0.02)


def test_walk_loss_worked_by_hand():
    out = torch.tensor([[1.0, 0], [0.5, 0.5], [0, 1]])
    back = torch.tensor([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])
    target = torch.tensor([[0.0, 1, 0], [1, 0, 0], [1, 0, 0]])
    expected = -np.log([0.3 / 0.4, 0.4 / 0.75, 0.2 / 0.4]).mean()
    assert scalign.walk_loss(out, back, target).item() == pytest.approx(
        expected, rel=5e-3
    )  # bfloat16


def test_walks_remove_a_batch_effect_that_differs_by_type():
    """Scaling within batches cannot, so one step of training leaves the batches apart."""
    cells = blocks_of_cells([[30] * 3] * 3, type_effect=1.0, block_effect=0.6)
    untrained, trained = embed("scalign", cells, 1), embed("scalign", cells, 300)
    assert mixing(trained, cells) > mixing(untrained, cells) + 0.1
    assert transfer(trained, cells).min() > 0.95


def test_labels_match_types_in_every_one_of_four_batches_where_walks_alone_cannot():
    cells = blocks_of_cells([[30] * 3] * 4, type_effect=0.2, block_effect=0.5)
    assert transfer(embed("scalign", cells, 100), cells).mean() < 0.8
    assert transfer(embed("scalign_plus", cells, 100), cells).min() > 0.95
