"""A cell's neighbours inside kernels. At the border, the cell stands in for those that are missing."""

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import clamp, inline
from cleanplate.imaging.colour import f32


@inline
def beside(plane: DeviceArray, y: int, x: int, step: int) -> float:
    # Written so, it stays a masked vector load. A clamp, or a choice of two cells, becomes a gather.
    inside, zero = 0 <= x + step < plane.shape[1], plane.dtype.type(0)
    value: float = (plane[y, np.uint64(x + step)] if inside else zero) + plane[y, x] * plane.dtype.type(
        not inside
    )
    return value


@inline
def below(plane: DeviceArray, y: int, x: int, step: int) -> float:
    value: float = plane[clamp(y + step, plane.shape[0]), x]
    return value


@inline
def slopes(plane: DeviceArray, y: int, x: int) -> tuple[float, float]:
    """Central differences across and down."""
    across, down = (
        beside(plane, y, x, 1) - beside(plane, y, x, -1),
        below(plane, y, x, 1) - below(plane, y, x, -1),
    )
    return across * f32(0.5), down * f32(0.5)


@inline
def sum_around(plane: DeviceArray, y: int, x: int) -> float:
    """Over three rows and three columns."""
    up, down = clamp(y - 1, plane.shape[0]), clamp(y + 1, plane.shape[0])
    return _sum_along(plane, up, x) + _sum_along(plane, y, x) + _sum_along(plane, down, x)


@inline
def _sum_along(plane: DeviceArray, y: int, x: int) -> float:
    return f32(beside(plane, y, x, -1)) + f32(plane[y, x]) + f32(beside(plane, y, x, 1))
