import numpy as np

from sida.core.fit import Run
from sida.methods.networks import lambda_network
from sida.methods.runner import run_method

from .cases import blocks_of_cells, transfer


def centroid_gaps(cells, **weights):
    """Mean distance between centroids of one type in two batches, and two types in one batch."""
    settings = {"fit_steps": 200, "align_steps": 300, "dimensions": 30, "fraction": 1.0, **weights}
    embedding = run_method("lambda", cells, Run(), settings).embedding
    assert transfer(embedding, cells).min() > 0.9
    centroids = embedding.reshape(3, 3, 30, -1).mean(axis=2)  # batch, type
    return [
        np.linalg.norm(centroids - np.roll(centroids, 1, axis), axis=2).mean() for axis in (0, 1)
    ]


def test_a_types_centroids_are_pulled_together_and_a_batchs_pushed_apart():
    cells = blocks_of_cells([[30] * 3] * 3, batch_effect=0.8)
    across_batches, across_types = centroid_gaps(cells, pull=0.0, push=0.0)
    assert centroid_gaps(cells, push=0.0)[0] < across_batches / 2
    assert centroid_gaps(cells, pull=0.0)[1] > across_types * 1.2


def test_every_block_is_resampled_to_one_size_and_only_a_short_one_repeats_cells():
    blocks = np.repeat([0, 1, 2], [3, 10, 50])
    chosen = lambda_network.resample(blocks, 50, np.random.default_rng(0))
    assert np.bincount(blocks[chosen]).tolist() == [10, 10, 10]
    assert np.bincount(blocks[np.unique(chosen)]).tolist() == [3, 10, 10]


def test_pair_masks_worked_by_hand():
    together, apart = lambda_network.pair_masks(np.array([0, 1, 0]), np.array([0, 0, 1]))
    np.testing.assert_array_equal(together, [[0, 0, 1], [0, 0, 0], [1, 0, 0]])
    np.testing.assert_array_equal(apart, [[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])
