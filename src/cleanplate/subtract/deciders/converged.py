"""The random walk with restart, iterated to convergence by conjugate gradients."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from cleanplate.arrays import Array
from cleanplate.solvers.walk import Graph
from cleanplate.subtract.deciders.common import weight_matrix


def decide(graph: Graph, seeds: Array, restart: float) -> Array:
    weights = weight_matrix(graph)
    # Scaled by √D on both sides, the system's condition number is at most 2/c, whatever the weights.
    root = np.sqrt(weights.sum(axis=1) + 1e-12)
    unscale = sparse.diags_array(1 / root)
    system = sparse.eye_array(seeds.size) - (1 - restart) * (unscale @ weights @ unscale)
    start = root * seeds.ravel()
    solution, _ = cg(sparse.csr_array(system), restart * start, start, rtol=1e-6)
    return np.asarray(solution / root).reshape(seeds.shape)
