"""Graph cuts: the cheapest set of edges that parts the foreground seeds from the background seeds."""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.solvers.walk import Graph
from cleanplate.subtract.deciders.common import fixed_labels

try:
    import maxflow
except ImportError:
    raise CleanplateError("the graph-cuts method needs PyMaxflow: pip install PyMaxflow") from None

_HELD = 5.0  # More than a pixel's four edges can weigh.


def decide(graph: Graph, seeds: Array, restart: float) -> Array:
    labels, network = fixed_labels(seeds), maxflow.Graph[float]()
    nodes = network.add_grid_nodes(seeds.shape)
    for weights, (y, x) in ((graph.right, (1, 2)), (graph.down, (2, 1))):
        neighbour = np.zeros((3, 3))
        neighbour[y, x] = 1
        network.add_grid_edges(nodes, weights, neighbour, symmetric=True)
    # Foreground is the sink, since a pixel that no seed claims goes to the source.
    network.add_grid_tedges(nodes, _HELD * (labels < 0), _HELD * (labels > 0))
    network.maxflow()
    return np.where(network.get_grid_segments(nodes), 1.0, -1.0)
