"""The regression of many features at once, against PyDESeq2's of one."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pydeseq2.utils import fit_alpha_mle, irls_solver

from sida.changes import regression


def drawn(seed, features=6):
    rng, samples = np.random.default_rng(seed), 12
    model = np.c_[np.ones(samples), np.arange(samples) % 2, rng.normal(size=samples)]
    sizes, dispersions = rng.uniform(0.3, 3, samples), rng.uniform(0.05, 1, features)
    coefficients = rng.normal([[4], [0], [0]], 0.7, (3, features))
    means = sizes[:, None] * np.exp(model @ coefficients)
    return rng.poisson(rng.gamma(1 / dispersions, means * dispersions)), sizes, model, dispersions


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_the_fit_and_the_dispersions_are_pydeseq2s(seed):
    counts, sizes, model, dispersions = drawn(seed)
    found, means, leverages, _ = regression.fit(counts, sizes, model, dispersions, 0.5)
    shrunk = regression.dispersions_of(counts, means, model, (1e-8, 10), dispersions, 0.5)
    for at, (own, spread) in enumerate(zip(counts.T, dispersions, strict=True)):
        expected = irls_solver(own, sizes, model, spread)
        np.testing.assert_allclose(found[:, at], expected[0], atol=0.01)
        np.testing.assert_allclose(leverages[:, at], expected[2], atol=0.01)
        likeliest = fit_alpha_mle(own, model, means[:, at], spread, 1e-8, 10, 0.5, True, True)[0]
        np.testing.assert_allclose(shrunk[at], likeliest, rtol=0.01)


def test_blocks_of_features_change_nothing(monkeypatch):
    given = (*drawn(0, 25), 0.5)
    whole = regression.fit(*given)
    monkeypatch.setattr(regression, "BLOCK", 200)
    for part, expected in zip(regression.fit(*given), whole, strict=True):
        np.testing.assert_allclose(part, expected)
