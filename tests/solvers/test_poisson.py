import numpy as np
import pytest
from scipy import ndimage

from cleanplate.solvers.poisson import solve_poisson


@pytest.mark.parametrize("screening", [0, 0.3])
def test_poisson_inverts_the_laplacian(screening):
    picture = np.random.default_rng(0).normal(size=(7, 10))
    picture -= picture.mean()
    divergence = ndimage.laplace(picture, mode="nearest") - screening * picture
    np.testing.assert_allclose(solve_poisson(divergence, screening), picture, atol=1e-4)
