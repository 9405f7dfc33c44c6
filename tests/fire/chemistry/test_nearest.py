import numpy as np
import pytest
from scipy.spatial import KDTree

from evidence_fire_debris.spectra.nearest_neighbours import LEAST_TO_DIVIDE, nearest_rows
from evidence_fire_debris.spectra.tables import root_shares


@pytest.mark.parametrize("ions", [3, 40])
@pytest.mark.parametrize("count", [50, LEAST_TO_DIVIDE])
def test_the_nearest_is_exact_with_and_without_cells(ions, count):
    rng = np.random.default_rng(ions)
    parts = rng.exponential(size=(5, ions)) ** 3
    mixed = rng.dirichlet(np.full(5, 0.3), 4000 + count) @ parts
    points = root_shares(mixed * rng.lognormal(0, 0.1, mixed.shape)).astype(np.float32)
    training, asked = points[:4000], points[4000:]
    asked[:10], asked[10] = training[:10], np.eye(ions)[0]
    found = ((asked - training[nearest_rows(asked, training)]) ** 2).sum(axis=1)
    np.testing.assert_allclose(found, KDTree(training).query(asked)[0] ** 2, atol=1e-6)
