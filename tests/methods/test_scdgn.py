import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sida.core.cells import Cells, Expression
from sida.core.fit import Run
from sida.methods.networks import label_network
from sida.methods.networks.conditional_pairs import NO_PARTNER, draw_partners
from sida.methods.networks.gene_layer import GeneLayer
from sida.methods.runner import run_method

from .cases import blocks_of_cells, mixing, transfer

SMALL = {"hidden": 32, "dimensions": 16, "learning_rate": 0.02, "minibatch": 64}


def test_the_adversary_mixes_confounded_batches():
    """With the reversal's sign flipped, scDGN mixes them less than the plain network does."""
    cells = blocks_of_cells(
        [[60, 10, 0], [0, 60, 10], [10, 0, 60]], type_effect=0.3, batch_effect=0.8
    )
    settings = {**SMALL, "epochs": 60}
    plain = run_method("nn", cells, Run(), settings).embedding
    adapted = run_method("scdgn", cells, Run(), {**settings, "adversary_weight": 1.0}).embedding
    assert mixing(adapted, cells) > mixing(plain, cells) + 0.05
    assert transfer(adapted, cells).min() > 0.95


def test_pair_losses_worked_by_hand():
    second = torch.tensor([[0.6], [0.6], [2.0]])
    same_batch = torch.tensor([True, False, False])
    losses = label_network.pair_losses(torch.zeros(3, 1), second, same_batch, margin=1.0)
    np.testing.assert_allclose(losses, [0.361 / 2, (1 - 0.361**0.5) ** 2 / 2, 0], rtol=1e-5)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30),
    st.integers(0, 99),
)
def test_a_partner_shares_the_batch_or_the_type_and_never_both(cells, seed):
    types, batches = np.array(cells).T
    for row, partner in enumerate(draw_partners(types, batches, np.random.default_rng(seed))):
        same_type, same_batch = types == types[row], batches == batches[row]
        if partner == NO_PARTNER:
            assert not (same_type & ~same_batch).any()
        else:
            assert same_type[partner] != same_batch[partner]


def test_the_two_kinds_of_pair_are_equally_likely_and_partners_uniform():
    types, batches = np.array([0, 1, 1, 2, 0, 0, 1]), np.array([0, 0, 0, 0, 1, 2, 1])
    rng = np.random.default_rng(0)
    drawn = [draw_partners(types, batches, rng)[0] for _ in range(2000)]
    shares = np.bincount(drawn, minlength=7) / len(drawn)
    np.testing.assert_allclose(shares, [0, 1 / 6, 1 / 6, 1 / 6, 1 / 4, 1 / 4, 0], atol=0.03)


def test_the_gene_layer_is_the_same_on_sparse_and_dense_rows():
    dense = np.random.default_rng(0).poisson(0.3, (12, 30)).astype(np.float32)
    dense[4] = 0
    layer, results = GeneLayer(30, 5), []
    for rows in (dense, sparse.csr_matrix(dense)):
        output = layer(rows)
        results.append((output, torch.autograd.grad(output.square().sum(), layer.weight)))
    torch.testing.assert_close(*results)


def test_155_batches_and_20000_genes_are_never_made_dense(monkeypatch):
    rng = np.random.default_rng(0)
    count, genes = 1550, 20_000
    types = rng.integers(39, size=count)
    # Each type has 20 markers, beside 80 genes at random in each cell.
    columns = np.hstack(
        [20 * types[:, None] + np.arange(20), rng.integers(genes, size=(count, 80))]
    )
    entries = (np.ones(columns.size, np.float32), (np.repeat(range(count), 100), columns.ravel()))
    values = sparse.csr_matrix(entries, shape=(count, genes))
    batches = (np.arange(count) % 155).astype(str)
    cells = Cells(Expression(values, np.arange(genes).astype(str), batches), types.astype(str))
    for kind in (sparse.csr_matrix, sparse.csc_matrix, sparse.coo_matrix):
        monkeypatch.setattr(kind, "toarray", lambda *_, **__: pytest.fail("made dense"))

    result = run_method("scdgn", cells, Run(), {**SMALL, "genes": genes, "epochs": 4})
    assert result.embedding.shape == (count, 16)
    assert result.losses["label"][-1] < result.losses["label"][0] / 2
