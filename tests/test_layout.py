import numpy as np
import pytest
from scipy.optimize import curve_fit
from sklearn.manifold import trustworthiness

from sida.report.figures import umap
from sida.report.figures.layout import layout, pca


def rings(count=600, each=6):
    """In planes of their own, so that no linear view shows them all."""
    rng = np.random.default_rng(0)
    points, angles = rng.normal(0, 0.02, (count, 3 * each)), rng.uniform(0, 2 * np.pi, count)
    for row, angle in enumerate(angles):
        points[row, 3 * (row % each) :][:3] += np.cos(angle), np.sin(angle), 2
    return points


def test_umap_keeps_neighbours_that_a_pca_loses_and_follows_its_seed():
    points = rings()
    first, same, other = (layout("umap", points, seed, 1) for seed in (0, 0, 1))
    assert trustworthiness(points, first) > 0.99 > 0.95 > trustworthiness(points, pca(points))
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_its_curve_is_that_of_a_least_distance_of_three_tenths():
    x = np.linspace(0, 3, 300)
    wanted = np.minimum(np.exp(0.3 - x), 1)
    fitted = curve_fit(lambda x, a, b: 1 / (1 + a * x ** (2 * b)), x, wanted)[0]
    assert fitted == pytest.approx([umap.A, umap.B], abs=1e-3)


@pytest.mark.parametrize("points", [np.zeros((40, 5)), np.repeat(np.eye(3), 30, axis=0), rings(20)])
def test_identical_and_few_cells_get_finite_places(points):
    places = layout("umap", points, 0, 1)
    assert places.shape == (len(points), 2) and np.isfinite(places).all()
