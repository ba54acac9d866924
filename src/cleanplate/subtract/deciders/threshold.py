"""Plain thresholding: the foreground seeds are the mask."""

from cleanplate.arrays import Array
from cleanplate.solvers.walk import Graph


def decide(graph: Graph, seeds: Array, restart: float) -> Array:
    return seeds
