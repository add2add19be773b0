"""The model's arithmetic, against a plain computation or a planted answer."""

from dataclasses import replace

import numpy as np
import pytest
from plus_cells import fit, simulate
from scipy import sparse, stats
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist
from scipy.special import softmax

from sida.model.alignment import align, align_clusters, batch_shifts
from sida.model.annotators import Labels, annotate
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, leave_one_out
from sida.model.encoder import principal_axes
from sida.model.linalg import group_means

CONSTANTS = Constants()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def discriminant(rng, own_factors=0, types=4, genes=12):
    variances = rng.uniform(0.5, 2, genes)
    own = rng.normal(0, 0.7, (types, own_factors, genes))
    parts = rng.normal(1, 1, (types, genes)), variances, rng.normal(0, 0.7, (3, genes)), own
    return Discriminant(*parts, noise=variances, uncertainty=np.zeros(types))


def covariance_of(model):
    return np.diag(model.variances) + model.factors.T @ model.factors


def scores_of(model, cells, precision):
    return model.scores(sparse.csr_matrix(cells), cells @ model.weights, precision)


def best_at_zero(scores):
    return scores - np.max(scores, axis=1, keepdims=True)


@pytest.mark.parametrize("missing", [0, 5])
def test_a_score_is_the_gaussian_likelihood_at_the_cells_best_scale(rng, missing):
    model, found, precision = discriminant(rng), rng.permutation(12) >= missing, 5.0
    cells, covariance = rng.normal(1, 1.5, (6, found.sum())), covariance_of(model)[found][:, found]

    def likelihood(cell, mean):
        def loss(scale):
            prior = stats.norm.logpdf(scale, 1, precision**-0.5)
            return -stats.multivariate_normal.logpdf(cell, scale * mean, covariance) - prior

        return -minimize_scalar(loss).fun

    expected = [[likelihood(cell, mean) for mean in model.means[:, found]] for cell in cells]
    scores = scores_of(model.of_genes(found), cells, precision)
    np.testing.assert_allclose(scores, best_at_zero(expected), atol=1e-3)


def test_a_types_own_factors_widen_its_gaussian(rng):
    model, cells = discriminant(rng, own_factors=2), rng.normal(1, 1.5, (6, 12))
    expected = [
        stats.multivariate_normal.logpdf(cells, mean, covariance_of(model) + own.T @ own)
        for mean, own in zip(model.means, model.own_factors, strict=True)
    ]
    scores = scores_of(model, cells, 5e4)  # which all but fixes the scale at 1
    np.testing.assert_allclose(scores, best_at_zero(np.transpose(expected)), atol=0.03)


def test_a_left_out_cell_meets_the_mean_of_the_others(rng):
    cells, shares = rng.normal(1, 1, (20, 12)), rng.dirichlet(np.full(20, 3), 4).T
    model = discriminant(rng).with_means(sparse.csr_matrix(cells), shares)
    lengths = model.squared_lengths(sparse.csr_matrix(cells))
    products = leave_one_out(shares, cells @ model.weights, lengths)
    for row, cell in enumerate(cells):
        others = np.delete(cells, row, axis=0)
        means = [np.average(others, 0, own) for own in np.delete(shares, row, axis=0).T]
        expected = means @ np.linalg.solve(covariance_of(model), cell)
        np.testing.assert_allclose(products[row], expected, atol=1e-4)


def test_noise_does_not_lengthen_the_distances_between_small_types(rng):
    genes, size, types = 2000, 30, 12
    means, codes = rng.normal(0, 0.3, (types, genes)), np.arange(size * types) % types
    cells = sparse.csr_matrix(means[codes] + rng.normal(size=(len(codes), genes)))
    white = Discriminant(means, np.ones(genes), means[:0], means[:0, None], np.ones(genes), codes)
    distances = white.with_means(cells, np.eye(types)[codes] / size).distances
    found = distances[np.triu_indices(types, 1)].mean()
    assert found == pytest.approx(pdist(means, "sqeuclidean").mean(), rel=0.05)


@pytest.mark.parametrize(("noise", "weight"), [(0.0, 1.0), (0.2, 0.3), (0.1, 2.0)])
def test_the_em_finds_a_planted_lump_noise_rate_and_temperature(rng, noise, weight):
    """The second study calls a third of type 2 by the name of type 1, and errs at random."""
    count = 9000
    types, studies = rng.integers(3, size=count), np.arange(count) % 2
    exact = 2.5 * (2.5 * np.eye(3)[types] + rng.normal(size=(count, 3)))
    labels = np.where((studies == 1) & (types == 2) & (rng.random(count) < 1 / 3), 1, types)
    chance = np.bincount(labels[studies == 1]) / (studies == 1).sum()
    wrong = (studies == 1) & (rng.random(count) < noise)
    labels[wrong] = rng.choice(3, wrong.sum(), p=chance)
    least = np.tile(np.where(np.eye(3), 0, 0.5), (2, 1))
    least[4, 2] = CONSTANTS.least_lump
    given = Labels(least, np.repeat([0, 1], 3), doubt=True)
    constants = replace(CONSTANTS, em_rounds=20, drift=0)
    scores, groups = best_at_zero(exact) / weight, 3 * studies + labels
    found = annotate(scores, groups, studies, given, constants, discriminant(rng, types=3))
    assert found.weight == pytest.approx(weight, rel=0.12)

    lumping = np.array([[1, 0, 0], [0, 1, 1 / 3], [0, 0, 2 / 3]])
    planted = np.stack([np.eye(3), (1 - noise) * lumping + noise * chance[:, None]])
    counts = np.zeros((2, 3, 3))
    np.add.at(counts, (studies, labels), found.given_label)
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), planted, atol=0.03)
    bayes = softmax(exact, axis=1) * planted[studies, labels]
    assert np.abs(found.given_label - bayes / bayes.sum(axis=1, keepdims=True)).mean() < 0.005


def test_tempered_scores_are_the_log_odds_of_types_that_drift(rng):
    """Two types lie 6 apart, and each cell's has moved by a random share of the way."""
    means, drift, sides = np.array([[0.0], [6.0]]), 0.1, rng.integers(2, size=200_000)
    model = Discriminant(means, np.ones(1), means[:0], means[:, :0, None], np.ones(1), np.zeros(2))
    places = 6 * (sides + rng.normal(0, drift**0.5, len(sides))) + rng.normal(size=len(sides))
    scores = best_at_zero(-((places[:, None] - means.T) ** 2) / 2)
    said = softmax(model.tempered(scores, 1.0, drift), axis=1)[:, 1]
    for part in np.array_split(np.argsort(said), 20):
        assert sides[part].mean() == pytest.approx(said[part].mean(), abs=0.015)


def test_without_doubt_a_label_is_certain(rng):
    labels, given = (
        np.arange(300) % 3,
        Labels(np.where(np.eye(3), 0, np.inf), np.zeros(3, int), False),
    )
    scores = best_at_zero(rng.normal(size=(300, 3)))
    found = annotate(scores, labels, 0 * labels, given, CONSTANTS, 1.0)
    np.testing.assert_allclose(found.given_label, np.eye(3)[labels], atol=1e-6)


@pytest.mark.parametrize("known_centres", [False, True])
def test_batch_shifts_are_those_of_ridge_regression(rng, known_centres):
    batches, prior = rng.integers(3, size=60), 2.0
    types = np.eye(4)[(batches + rng.integers(2, size=60)) % 4]  # make-up differs by batch
    points, centres = rng.normal(size=(60, 2)), rng.normal(size=(4, 2))
    design = np.eye(3)[batches] if known_centres else np.hstack([np.eye(3)[batches], types])
    targets = points - known_centres * types @ centres
    penalty = prior**0.5 * np.eye(3, design.shape[1])
    expected = np.linalg.lstsq(np.vstack([design, penalty]), np.pad(targets, ((0, 3), (0, 0))))[0]
    found = batch_shifts(points, batches, types, prior, centres if known_centres else None)
    np.testing.assert_allclose(found, expected[batches], atol=1e-5)


def test_planted_shifts_of_batches_types_and_states_are_removed(rng):
    """Each of two types has two states. The last batch is moved onto the others' targets."""
    batches, states = rng.integers(4, size=4000), rng.integers(4, size=4000)
    types, late = states // 2, batches == 3
    clean = rng.normal(0, 6, (4, 10))[states] + rng.normal(0, 0.5, (4000, 10))
    points = (
        clean + rng.normal(0, 3, (4, 10))[batches] + rng.normal(0, 1, (4, 2, 10))[batches, types]
    )
    points = (points + rng.normal(0, 0.5, (4, 4, 10))[batches, states]).astype(np.float32)
    members, aligned = np.eye(2, dtype=np.float32)[types], np.empty_like(points)

    def left(constants):
        """The spread between batches of a state's mean."""
        onto = rng
        for rows in (~late, late):
            both = members[rows], members[rows]
            aligned[rows], onto = align(points[rows], batches[rows], both, constants, onto)
        means = group_means(aligned - clean, 4 * batches + states).reshape(4, 4, 10)
        return means.std(axis=0).mean()

    assert left(replace(CONSTANTS, most_states=1)) > 0.2 > 0.15 > left(CONSTANTS)
    within = (aligned - clean) - group_means(aligned - clean, states)[states]
    assert within.std() < 0.3  # a cell keeps its place in its state, whose spread is 0.5


def test_clusters_join_the_batches_although_each_moves_each_type_its_own_way(rng):
    batches, types = np.repeat(range(3), 400), rng.integers(4, size=1200)
    points = rng.normal(0, 3, (4, 20))[types] + rng.normal(0, 1.2, (3, 4, 20))[batches, types]
    points += rng.normal(size=points.shape)
    points = (points - points.mean(axis=0)).astype(np.float32)
    runs = [align_clusters(points, batches, CONSTANTS, rng)[0] for _ in range(6)]
    means = np.reshape([group_means(run, 3 * types + batches) for run in runs], (6, 4, 3, 20))
    assert means.std(axis=2).mean() < 0.35  # between batches; it was 1
    assert means.std(axis=1).mean() > 2  # between types


def test_missing_genes_take_their_expected_values_in_the_components(rng):
    values = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 15)) + rng.normal(5, 0.5, (400, 15))
    encoder, found = principal_axes(sparse.csr_matrix(values), 3, rng), np.arange(15) % 3 > 0
    covariance = encoder.axes @ encoder.covariance @ encoder.axes.T + encoder.noise * np.eye(15)
    seen = values[:, found] - encoder.mean[found]
    filled = seen @ np.linalg.solve(covariance[found][:, found], covariance[found])
    components = encoder.of_genes(found).components(sparse.csr_matrix(values[:, found]))
    np.testing.assert_allclose(components, filled @ encoder.axes, atol=1e-4)


@pytest.mark.parametrize("separation", [1.0, 4.0])
def test_separation_shrinks_each_type_and_keeps_the_distances_between_them(separation):
    cells = simulate({"b": dict.fromkeys(["T/t1", "T/t2", "B", "M/m1", "M/m2"], 80)})

    def geometry(separation):
        points = fit(cells, separation=separation)[0].embedding
        centres = group_means(points, cells.label_codes)
        return pdist(centres), (points - centres[cells.label_codes]).std()

    (distances, spread), (plain_distances, plain_spread) = geometry(separation), geometry(0.0)
    np.testing.assert_allclose(distances, plain_distances, rtol=0.02)
    assert 1 / (1 + separation) < spread / plain_spread < 1 / (1 + separation) + 0.3
