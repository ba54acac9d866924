"""What the network sees: a frame against its background, cell by cell.

A change here needs new weights.
"""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.colour import PEDESTAL, Triple, dot, f32, lifted, luma, minus, opponent, read
from cleanplate.imaging.neighbours import slopes
from cleanplate.plate.background import Background
from cleanplate.plate.variation import BUSY, COVARIANCE, PLATE, QUIET, TEXTURE
from cleanplate.register.light import BLOCK, Light, expected_colour

# The network takes the first `FINE` planes at every cell, and the others at one cell in four.
(_CHANGE, _OVER_QUIET, _OVER_BUSY, DISTANCE, _RATIO, _RED, _BLUE, _LEVEL, _EDGE_GAIN, _NEW_EDGE, FINE) = (
    range(11)
)
(_QUIET, _BUSY, _SPREAD, ROUGHNESS, _OLD_EDGE, _SATURATION, _LOCAL_LIGHT, _OVERALL_LIGHT, _PLANES) = range(
    FINE, FINE + 9
)
LIMIT = f32(4)
"""No feature is larger."""
_FLOOR = f32(2)  # Levels that even the cleanest footage varies by.


class Pair(NamedTuple):
    """Frames on the working grid, and the background as they see it."""

    frames: DeviceArray
    """(n, channels, h, w)."""
    planes: DeviceArray
    """`View.planes`."""
    light: Light


class Comparison(NamedTuple):
    features: DeviceArray
    """(n, planes, h, w)."""
    change: DeviceArray
    """(n, 3, h, w): the frame less the plate in its light, in opponent colours."""
    contrast: DeviceArray
    """(n, h, w): the length of that."""


def extra_noise(light: Light, background: Background) -> Array:
    """A variance for each frame, since cameras turn their gain up in the dark."""
    return np.maximum(light.noise - 2 * background.block_noise, 0)


def compare(device: Device, pair: Pair, background: Background) -> Comparison:
    (count, _, height, width), light = pair.frames.shape, pair.light
    extent, lumas = (count, height, width), device.empty((count, 2, height, width))
    out = Comparison(
        device.empty((count, _PLANES, height, width)),
        device.empty((count, 3, height, width)),
        device.empty(extent),
    )
    gains = device.put(light.gains[:, :3].repeat(BLOCK, axis=3)), device.put(light.overall)
    device.run(
        _colours,
        extent,
        pair.frames,
        pair.planes,
        *gains,
        device.put(extra_noise(light, background)),
        f32(background.white),
        lumas,
        *out,
    )
    device.run(_edges, extent, lumas, out.features)
    return out


@inline
def _log(value: float) -> float:
    """Near enough, for a positive value. Numba does not vectorise a true logarithm."""
    return min(f32(4) * (f32(math.sqrt(f32(math.sqrt(value)))) - f32(1)), LIMIT)


@inline
def _squash(value: float) -> float:
    """Linear near 0, and ever flatter."""
    return f32(math.copysign(_log(f32(1) + abs(value)), value)) * f32(3 / 4)


@inline
def _root(value: float) -> float:
    return f32(math.sqrt(max(value, f32(0))))


@inline
def _mahalanobis(v: Triple, diagonal: Triple, rest: Triple) -> float:
    """Under a covariance that is given as (00, 11, 22) and (01, 02, 12)."""
    (a, b, c), (d, e, f) = diagonal, rest
    squares = b * c - f * f, a * c - e * e, a * b - d * d
    products = e * f - d * c, d * f - e * b, d * e - a * f
    total = dot(squares, (v[0] * v[0], v[1] * v[1], v[2] * v[2]))
    total += f32(2) * dot(products, (v[0] * v[1], v[0] * v[2], v[1] * v[2]))
    return _root(total / dot((a, d, e), (squares[0], products[0], products[1])))


@kernel
def _colours(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    planes: DeviceArray,
    gains: DeviceArray,
    overall: DeviceArray,
    noise: DeviceArray,
    white: float,
    lumas: DeviceArray,
    out: DeviceArray,
    change: DeviceArray,
    contrast: DeviceArray,
) -> None:
    m, gain, one = min(n, planes.shape[0] - 1), (overall[n, 0], overall[n, 1], overall[n, 2]), f32(1)
    floor = _FLOOR * _FLOOR + noise[n]
    for x in range(*xs):
        seen, plate, local = (
            read(frames, n, 0, y, x),
            read(planes, m, PLATE, y, x),
            read(gains, n, 0, y // BLOCK, x),
        )
        # Light that is fitted locally can be a faint subject's doing, so the network gets both.
        shown, expected = opponent(lifted(seen)), opponent(lifted(expected_colour(plate, gain, seen, white)))
        relit = opponent(minus(seen, expected_colour(plate, local, seen, white)))
        level, usual = max(shown[0], one), max(expected[0], one)
        step, ratio = shown[0] - expected[0], level / usual
        quiet, busy = (
            _root(planes[m, QUIET, y, x] + noise[n] + one / f32(4)),
            _root(planes[m, BUSY, y, x] + floor),
        )
        own, least = read(planes, m, COVARIANCE, y, x), f32(9) * floor
        distance = _mahalanobis(
            relit, (own[0] + least, own[1] + least, own[2] + least), read(planes, m, COVARIANCE + 3, y, x)
        )

        out[n, _CHANGE, y, x] = _squash(step / (f32(2) * _FLOOR))
        out[n, _OVER_QUIET, y, x], out[n, _OVER_BUSY, y, x] = (
            _squash(step / (f32(2) * quiet)),
            _squash(step / busy),
        )
        out[n, DISTANCE, y, x] = _squash(f32(2) * distance)
        out[n, _RATIO, y, x] = f32(3) * (level - usual) / (level + usual)
        # What a shadow would not have done to the colour.
        out[n, _RED, y, x] = _squash((shown[1] - min(ratio, f32(2)) * expected[1]) / (f32(2) * _FLOOR))
        out[n, _BLUE, y, x] = _squash((shown[2] - min(ratio, f32(2)) * expected[2]) / (f32(2) * _FLOOR))
        out[n, _LEVEL, y, x] = _log(usual / (PEDESTAL * PEDESTAL))
        out[n, _QUIET, y, x], out[n, _BUSY, y, x] = _log(quiet) / f32(2), _log(busy / _FLOOR) / f32(2)
        out[n, _SPREAD, y, x] = _squash(_root(own[0] / least))
        out[n, ROUGHNESS, y, x] = _squash(_root(planes[m, TEXTURE, y, x]) / _FLOOR)
        out[n, _SATURATION, y, x] = _squash((abs(expected[1]) + abs(expected[2])) / PEDESTAL)
        out[n, _LOCAL_LIGHT, y, x] = _squash(f32(10) * (luma(local) / luma(gain) - one))
        out[n, _OVERALL_LIGHT, y, x] = _squash(f32(5) * (luma(gain) - one))
        lumas[n, 0, y, x], lumas[n, 1, y, x] = level, usual
        change[n, 0, y, x], change[n, 1, y, x], change[n, 2, y, x] = relit
        contrast[n, y, x] = _root(dot(relit, relit))


@kernel
def _edges(n: int, y: int, xs: Columns, lumas: DeviceArray, out: DeviceArray) -> None:
    """Light scales the plate's gradient along with its level. A subject replaces it."""
    for x in range(*xs):
        (fx, fy), (px, py) = slopes(lumas[n, 0], y, x), slopes(lumas[n, 1], y, x)
        ratio = min(lumas[n, 0, y, x] / lumas[n, 1, y, x], f32(2))
        px, py = ratio * px, ratio * py
        new, old = _root(fx * fx + fy * fy), _root(px * px + py * py)
        out[n, _EDGE_GAIN, y, x] = f32(2) * (new - old) / (new + old + _FLOOR)
        out[n, _NEW_EDGE, y, x] = _squash(_root((fx - px) * (fx - px) + (fy - py) * (fy - py)))
        out[n, _OLD_EDGE, y, x] = _squash(old)
