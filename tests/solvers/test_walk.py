import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from measures import random_graph

from cleanplate.compute import open_device
from cleanplate.solvers.walk import Graph, walk
from cleanplate.subtract.deciders import converged

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 12), st.integers(1, 12))


@given(sizes, st.integers(0, 99), st.floats(0.001, 0.5))
def test_fast_walk_matches_dense_solves_along_lines(size, seed, restart):
    random = np.random.default_rng(seed)
    graph, seeds = random_graph(random, (1, *size)), random.uniform(-1, 1, (1, *size)).astype(np.float32)
    right, down = graph.right[0], graph.down[0]
    rows, columns = (
        converged.weight_matrix(Graph(*pair)).toarray() for pair in ((right, 0 * down), (0 * right, down))
    )
    degree, expected = np.diag((rows + columns).sum(axis=1) + 1e-12), seeds.ravel()
    for share, weights in ((1.2, columns), (1.2, rows), (0.15, rows), (0.15, columns)):
        laplacian = np.diag(weights.sum(axis=1)) - weights
        expected = np.linalg.solve(degree + share * (1 - restart) / restart * laplacian, degree @ expected)
    assert np.allclose(walk(CPU, graph, seeds, restart).ravel(), expected, atol=2e-3)
