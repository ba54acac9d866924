"""The random walk with restart (equations 5 to 8 of Kim, Lee and Lee).

The paper solves once for each label and compares. With seeds b of +1 on foreground and −1 on
background, the difference of the two is the one solution of `(D − (1−c) W) x = c D b`, and the sign
of x is the label.
"""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, kernel

_SHARES = (1.2, 0.15)  # Of λ. Measured: these come closest to the exact labels.


class Graph(NamedTuple):
    """Edge weights, (n, h, w). Those that would leave the picture are 0."""

    right: DeviceArray
    down: DeviceArray
    stay: float = 0.0
    """The weight of a loop from each pixel to itself, by which a lone pixel keeps its seed."""


def walk(device: Device, graph: Graph, seeds: DeviceArray, restart: float) -> DeviceArray:
    """Approximate x, (n, h, w), in linear time.

    The system is edge-aware smoothing, `(D + λ L) x = D b` with λ = (1−c)/c. Exact solves along all
    columns and all rows approach it, and a second, weaker pair evens out their streaks.
    """
    degree = _degree(device, graph)
    columns, rows = (graph.down, degree), (_transposed(device, graph.right), _transposed(device, degree))
    strong, weak = (np.float32(share * (1 - restart) / restart) for share in _SHARES)
    # With the two row solves side by side, the score is transposed only twice.
    score = _transposed(device, _smooth_columns(device, *columns, seeds, strong))
    score = _smooth_columns(device, *rows, _smooth_columns(device, *rows, score, strong), weak)
    return _smooth_columns(device, *columns, _transposed(device, score), weak)


def _degree(device: Device, graph: Graph) -> DeviceArray:
    degree = device.empty(graph.right.shape)
    device.run(_sum_weights, degree.shape, graph.right, graph.down, np.float32(graph.stay), degree)
    return degree


def _transposed(device: Device, planes: DeviceArray) -> DeviceArray:
    count, height, width = planes.shape
    out = device.empty((count, width, height))
    device.run(_transpose, out.shape, planes, out)
    return out


def _smooth_columns(
    device: Device, weights: DeviceArray, degree: DeviceArray, values: DeviceArray, strength: np.float32
) -> DeviceArray:
    count, _, width = values.shape
    ratios, out = device.empty(values.shape), device.empty(values.shape)
    device.run(_solve_tridiagonal, (count, 1, width), weights, degree, values, strength, ratios, out)
    return out


@kernel
def _sum_weights(
    n: int, y: int, xs: Columns, right: DeviceArray, down: DeviceArray, stay: float, out: DeviceArray
) -> None:
    zero = np.float32(0)
    for x in range(*xs):
        left = right[n, y, np.uint64(x - 1)] if x > 0 else zero
        up = down[n, y - 1, x] if y > 0 else zero
        # The floor matters only for a picture of one pixel, which has no edges.
        out[n, y, x] = max(left + up + right[n, y, x] + down[n, y, x] + stay, np.float32(1e-12))


@kernel
def _transpose(n: int, y: int, xs: Columns, planes: DeviceArray, out: DeviceArray) -> None:
    for x in range(*xs):
        out[n, y, x] = planes[n, x, y]


@kernel
def _solve_tridiagonal(
    n: int,
    _: int,
    xs: Columns,
    weights: DeviceArray,
    degree: DeviceArray,
    values: DeviceArray,
    strength: float,
    ratios: DeviceArray,
    out: DeviceArray,
) -> None:
    """Thomas's algorithm down every column at once."""
    for x in range(*xs):
        below = strength * weights[n, 0, x]
        scale = np.float32(1) / (degree[n, 0, x] + below)
        ratios[n, 0, x] = below * scale
        out[n, 0, x] = degree[n, 0, x] * values[n, 0, x] * scale
    for y in range(1, out.shape[1]):
        for x in range(*xs):
            above, below = strength * weights[n, y - 1, x], strength * weights[n, y, x]
            scale = np.float32(1) / (degree[n, y, x] + below + above * (np.float32(1) - ratios[n, y - 1, x]))
            ratios[n, y, x] = below * scale
            out[n, y, x] = (degree[n, y, x] * values[n, y, x] + above * out[n, y - 1, x]) * scale
    for y in range(out.shape[1] - 2, -1, -1):
        for x in range(*xs):
            out[n, y, x] += ratios[n, y, x] * out[n, y + 1, x]
