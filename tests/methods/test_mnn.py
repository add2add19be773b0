import numpy as np
import pytest

from sida.core.fit import Run
from sida.methods import mnn
from sida.methods.runner import run_method

from .cases import blocks_of_cells, mixing


def clusters(centres, sizes, seed, spread=0.02):
    points = np.repeat(np.array(centres, dtype=np.float32), sizes, axis=0)
    return points + np.random.default_rng(seed).normal(0, spread, points.shape).astype(np.float32)


def merge(reference, query, k=20, adjust_variance=False):
    codes = np.repeat([0, 1], [len(reference), len(query)])
    corrected = mnn.correct(np.vstack([reference, query]), codes, k, 0.1, adjust_variance)
    np.testing.assert_array_equal(corrected[: len(reference)], reference)
    return corrected[len(reference) :]


def test_each_population_takes_its_own_step_whatever_the_composition():
    reference = clusters([[0, 0], [3, 0]], [90, 30], seed=0)
    query = clusters([[0, 0.5], [3, -0.5]], [30, 70], seed=1)
    corrected = merge(reference, query)
    np.testing.assert_allclose(corrected[:30].mean(axis=0), [0, 0], atol=0.05)
    np.testing.assert_allclose(corrected[30:].mean(axis=0), [3, 0], atol=0.05)


def test_a_population_of_one_batch_moves_with_its_neighbours_and_stays_apart():
    reference = clusters([[0, 0]], [100], seed=0)
    query = clusters([[0, 0.5], [3, 0.5]], [40, 40], seed=1)
    np.testing.assert_allclose(merge(reference, query)[40:].mean(axis=0), [3, 0], atol=0.05)


def test_variance_adjustment_overlays_clouds_that_would_only_touch():
    reference = clusters([[0, 0]], [400], seed=0, spread=0.1)
    query = clusters([[0, 1]], [300], seed=1, spread=0.1)
    assert merge(reference, query)[:, 1].mean() > 0.2
    assert abs(merge(reference, query, adjust_variance=True)[:, 1].mean()) < 0.03


@pytest.mark.parametrize("size", [1, 3])
def test_a_batch_smaller_than_k_is_still_corrected(size):
    reference, query = clusters([[0, 0]], [8], seed=0), clusters([[0, 0.5]], [size], seed=1)
    np.testing.assert_allclose(merge(reference, query, k=20), 0, atol=0.06)


def test_three_batches_of_counts_are_mixed_within_types():
    cells = blocks_of_cells([[40, 30, 30], [30, 40, 25], [25, 30, 30]], batch_effect=0.8)
    assert mixing(cells.expression.pcs, cells) < 0.05
    assert mixing(run_method("mnn", cells, Run()).embedding, cells) > 0.4
