"""Colours as three numbers inside kernels, where grey is a colour with equal channels."""

from typing import TYPE_CHECKING

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import inline

type Triple = tuple[float, float, float]

if TYPE_CHECKING:
    f32 = float  # NumPy's annotations cannot follow a float32 through min and max.
else:
    f32 = np.float32

PEDESTAL = f32(8)
"""Added to levels before light multiplies them, so that ratios stay calm near black."""


@inline
def read(planes: DeviceArray, n: int, first: int, y: int, x: int) -> Triple:
    """Three planes from `first` on, or the only one three times."""
    last = max(planes.shape[1] - 1, 0)
    return (
        planes[n, first, y, x],
        planes[n, min(first + 1, last), y, x],
        planes[n, min(first + 2, last), y, x],
    )


@inline
def luma(rgb: Triple) -> float:
    return f32(0.299) * rgb[0] + f32(0.587) * rgb[1] + f32(0.114) * rgb[2]


def grey(planes: Array) -> Array:
    """The luma of an array whose first axis holds one channel or three."""
    return np.asarray(planes[0] if len(planes) == 1 else luma(tuple(planes)))


@inline
def opponent(rgb: Triple) -> Triple:
    """Luma, and twice BT.601's Cr and Cb, so that equal distances look about equal."""
    y = luma(rgb)
    return y, f32(1.426) * (rgb[0] - y), f32(1.129) * (rgb[2] - y)


@inline
def lifted(rgb: Triple) -> Triple:
    return rgb[0] + PEDESTAL, rgb[1] + PEDESTAL, rgb[2] + PEDESTAL


@inline
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def times(a: Triple, b: Triple) -> Triple:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def scaled(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def ramp(value: float) -> float:
    return min(max(value, f32(0)), f32(1))
