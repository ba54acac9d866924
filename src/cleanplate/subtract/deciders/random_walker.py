"""Grady's random walker: each free pixel takes the label of the seeds that a walk from it meets first."""

import numpy as np
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve

from cleanplate.arrays import Array
from cleanplate.solvers.walk import Graph
from cleanplate.subtract.deciders.common import fixed_labels, weight_matrix


def decide(graph: Graph, seeds: Array, restart: float) -> Array:
    # scikit-image has one, but it cannot be given our weights.
    score = fixed_labels(seeds).ravel()
    free = np.flatnonzero(score == 0)
    if 0 < len(free) < len(score):
        rows = laplacian(weight_matrix(graph)).tocsr()[free]
        score[free] = spsolve(rows[:, free].tocsc(), -(rows @ score))
    return score.reshape(seeds.shape)
