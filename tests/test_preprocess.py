import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from sida import preprocess
from sida.core.fit import Run
from sida.core.neighbours import nearest, nearest_others
from sida.methods import limma
from synthetic import make_cells


def test_normalisation_and_dispersions_agree_with_scanpy():
    expression = make_cells(genes=600).expression
    theirs = ad.AnnData(expression.values.copy())
    sc.pp.normalize_total(theirs, target_sum=1e4)
    sc.pp.log1p(theirs)
    np.testing.assert_allclose(expression.logged.toarray(), theirs.X.toarray(), atol=1e-5)

    sc.pp.highly_variable_genes(theirs)
    ours = preprocess.normalised_dispersion(*preprocess.unlogged_moments(expression.logged))
    np.testing.assert_allclose(ours, theirs.var["dispersions_norm"], atol=1e-3)


def test_limma_embeds_the_pca_of_the_corrected_matrix(monkeypatch):
    monkeypatch.setattr(limma, "CHUNK", 50)
    cells = make_cells()
    logged, codes = cells.expression.logged.toarray(), cells.expression.batch_codes
    groups, offsets = limma.batch_offsets(logged, pd.DataFrame({"batch": codes.astype(str)}))
    corrected = logged - offsets[groups]
    expected = PCA(2, svd_solver="full").fit_transform(corrected)
    embedding = limma.integrate(cells, Run(), dimensions=2).embedding
    np.testing.assert_allclose(np.abs(embedding), np.abs(expected), atol=1e-2)


@given(st.integers(2, 40), st.integers(1, 50), st.integers(1, 4), st.integers(0, 99))
def test_no_point_is_its_own_neighbour_however_many_tie(count, k, levels, seed):
    points = np.random.default_rng(seed).integers(levels, size=(count, 1))
    distances, rows = nearest_others(points, k)
    assert rows.shape == (count, min(k, count - 1))
    assert (rows != np.arange(count)[:, None]).all()
    expected = np.sort(np.abs(points - points.T), axis=1)[:, 1 : k + 1]
    np.testing.assert_allclose(distances, expected, atol=1e-6)


def test_ties_do_not_favour_early_rows():
    _, rows = nearest(np.zeros((100, 2)), np.zeros((1, 2)), 40)
    assert 10 < (rows >= 50).sum() < 30


def test_chunks_change_nothing(monkeypatch):
    whole = make_cells(genes=300).expression
    columns = preprocess.dispersed_genes(whole.values, whole.batch_codes, 40)
    logged = whole.logged[:, columns].toarray()
    monkeypatch.setattr(preprocess, "CHUNK_VALUES", 999)
    chosen = preprocess.dispersed_genes(whole.values, whole.batch_codes, 40)
    np.testing.assert_array_equal(chosen, columns)
    np.testing.assert_array_equal(preprocess.log_normalise(whole.values, columns).toarray(), logged)


def test_variable_genes_of_one_batch_are_scanpys():
    expression = make_cells(sizes=(200,), genes=600).expression
    theirs = sc.pp.highly_variable_genes(
        ad.AnnData(expression.logged), n_top_genes=50, inplace=False
    )
    ours = preprocess.dispersed_genes(expression.values, expression.batch_codes, 50)
    np.testing.assert_array_equal(ours, np.flatnonzero(theirs["highly_variable"]))


def test_a_large_batch_votes_for_genes_in_parts_and_has_no_more_say_for_it(monkeypatch):
    monkeypatch.setattr(preprocess, "VOTING_CELLS", 50)
    values, rows = make_cells(sizes=(200,), genes=600).expression.values, np.arange(200)
    np.testing.assert_array_equal(
        preprocess.dispersed_genes(values, rows * 0, 40),
        preprocess.dispersed_genes(values, rows % 4, 40),
    )
    fourfold = np.r_[np.repeat(rows[:50], 4), rows[50:]]
    np.testing.assert_array_equal(
        preprocess.dispersed_genes(values[fourfold], fourfold // 50, 40),
        preprocess.dispersed_genes(values, rows // 50, 40),
    )
