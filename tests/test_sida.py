import numpy as np
import pytest
import torch

from sida.core.errors import InputError
from sida.core.fit import Run
from sida.core.neighbours import nearest
from sida.methods.networks import sida
from sida.methods.runner import run_method
from synthetic import make_cells


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_network_has_the_published_size():
    network = sida.Network(types=15)
    assert count(network.encoder) == 343_232
    assert count(network) == 349_967
    assert network.encoder(torch.zeros(2, 50)).shape == (2, 64)
    assert network.embed(torch.zeros(2, 50)).shape == (2, 32)


def test_contrastive_loss_worked_by_hand():
    # Cell 0 against the other batch: a match at 0.3, a mismatch at 0.6, a mismatch past the margin.
    # Cells 1 to 3 share a batch, so their pairs do not count.
    encoded = torch.tensor([[0.0], [0.3], [0.6], [2.0]])
    loss = sida.contrastive_loss(encoded, torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 1, 1]))
    assert loss.item() == pytest.approx((0.3**2 + 0.4**2 + 0) / 3)


def test_cap_applies_to_each_type_in_each_batch_and_skips_unlabelled_cells():
    cells = make_cells(sizes=(90, 9))
    cells = cells.with_labels(np.where(cells.labels == "type2", "", cells.labels))
    rows = sida.capped_rows(cells, 10, np.random.default_rng(0))
    assert len(set(rows)) == len(rows)
    for batch in ("b0", "b1"):
        for label, cap in (("type0", 10), ("type1", 10), ("", 0)):
            group = (cells.expression.batches == batch) & (cells.labels == label)
            assert group[rows].sum() == min(cap, group.sum())


def test_each_batch_is_reduced_alone_uncentred_in_log10():
    expression = make_cells(sizes=(60, 12), genes=55).expression
    scores, _ = sida.inputs(expression, most_own_axes=2)
    for batch in ("b0", "b1"):
        rows = expression.batches == batch
        counts = expression.values[rows].toarray()
        left, singular, _ = np.linalg.svd(np.log10(1 + 1e4 * counts / counts.sum(1, keepdims=True)))
        expected = np.abs(left[:, :3] * singular[:3])
        np.testing.assert_allclose(np.abs(scores[rows, :3]), expected, atol=2e-3)
    assert not scores[rows, 12:].any()


def test_many_batches_share_their_axes_and_do_not_lengthen_the_training():
    expression = make_cells(sizes=(30, 30, 30), genes=55).expression
    scores, axes = sida.inputs(expression, most_own_axes=2)
    counts = expression.values.toarray()
    left, singular, _ = np.linalg.svd(np.log10(1 + 1e4 * counts / counts.sum(1, keepdims=True)))
    np.testing.assert_allclose(np.abs(scores[:, :3]), np.abs(left[:, :3] * singular[:3]), atol=2e-3)
    assert sida.default_steps(len(set(axes))) == 4_500


def test_training_aligns_types_across_batches_with_unrelated_axes():
    cells = make_cells(sizes=(90, 90), batch_effect=1.5)
    result = run_method("sida", cells, Run(), {"steps": 900, "minibatch": 24})
    first = cells.expression.batches == "b0"
    _, across = nearest(result.embedding[first], result.embedding[~first], 1)
    assert (cells.labels[first][across[:, 0]] == cells.labels[~first]).mean() > 0.95
    assert result.losses["contrastive"][-20:].mean() < result.losses["contrastive"][:20].mean()


def test_seeds_differ_and_the_callers_random_state_is_kept():
    before = torch.get_rng_state()
    first, second = (run_method("sida", make_cells(), Run(s), {"steps": 2}) for s in (0, 1))
    assert not np.allclose(first.embedding, second.embedding)
    assert torch.equal(before, torch.get_rng_state())


def test_no_labels_is_refused():
    with pytest.raises(InputError, match="two cell types"):
        run_method("sida", make_cells().without_labels(), Run())
