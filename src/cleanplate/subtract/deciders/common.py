"""One frame's graph and seeds, in the forms that libraries take."""

import numpy as np
from scipy import sparse

from cleanplate.arrays import Array
from cleanplate.solvers.walk import Graph


def weight_matrix(graph: Graph) -> sparse.csr_array:
    """The paper's W, over pixels in raster order."""
    size, width = graph.right.size, graph.right.shape[1]
    right, down = (
        sparse.diags_array(weights.ravel()[: size - step].astype(float), offsets=step, shape=(size, size))
        for weights, step in ((graph.right, 1), (graph.down, width))
    )
    return sparse.csr_array(right + right.T + down + down.T + graph.stay * sparse.eye_array(size))


def fixed_labels(seeds: Array) -> Array:
    """+1, −1 or 0, for methods that cannot overrule a seed: those of at least half strength are held."""
    return np.asarray(np.sign(seeds) * (np.abs(seeds) >= 1 / 2), float)
