"""What turns seeds and a graph into a score whose sign is the label. All but the default load on request."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Device
from cleanplate.solvers.walk import Graph, walk
from cleanplate.subtract.options import MaskOptions

Decider = Callable[[Device, Graph, DeviceArray, float], DeviceArray]


def choose_decider(options: MaskOptions) -> Decider:
    if options.method == "rwr" and options.solver == "fast":
        return walk
    name = "converged" if options.method == "rwr" else options.method.replace("-", "_")
    decide = import_module(f"{__name__}.{name}").decide

    def on_host(device: Device, graph: Graph, seeds: DeviceArray, restart: float) -> DeviceArray:
        frames = zip(device.get(graph.right), device.get(graph.down), device.get(seeds), strict=True)
        scores = [decide(Graph(right, down, graph.stay), own, restart) for right, down, own in frames]
        return device.put(np.array(scores, np.float32))

    return on_host
