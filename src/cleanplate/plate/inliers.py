"""Which samples show the background at each cell, given an estimate of it."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, bounds, clamp, inline, kernel, own_row
from cleanplate.imaging.levels import WHITE
from cleanplate.imaging.neighbours import sum_around
from cleanplate.imaging.scalars import Real

TOLERANCE = 16
"""Levels by which a sample may differ from a steady background."""
_AT_TOLERANCE = 48  # A residual is stored as a byte, in these steps of the tolerance.
_STRICTNESS = np.float32(2)  # How many times more a difference counts right beside an object.
_REACH = 0.015  # How far that lasts, as a share of the picture's height plus width.
_LIGHT, _HUE = np.float32(0.6), np.float32(1.5)  # Light changes by itself; hue seldom does.


class Inliers(NamedTuple):
    mask: DeviceArray
    """uint8, (n, rows, columns): 1 where a sample shows the background. At least one does at every cell."""
    mean: DeviceArray
    """(channels, rows, columns): of those samples."""
    support: DeviceArray
    """(rows, columns): how many they are."""


class _Residuals(NamedTuple):
    """Each is uint8, (n, rows, columns)."""

    sizes: DeviceArray
    closeness: DeviceArray
    """`reach` on an object, and one less with each step away from it."""
    excluded: DeviceArray
    reach: int


def differences(device: Device, pictures: DeviceArray, estimate: DeviceArray) -> DeviceArray:
    """uint8, (n, rows, columns): by how many levels each picture differs from the estimate."""
    count, channels, rows, columns = pictures.shape
    out = device.empty((count, rows, columns), np.uint8)
    device.run(_differences, (rows, count, columns), pictures, tuple(range(channels)), estimate, out)
    return out


def find_inliers(
    device: Device, pictures: DeviceArray, estimate: DeviceArray, tolerance: Array, excluded: DeviceArray
) -> Inliers:
    """Of pictures (n, channels, rows, columns). None counts where it is `excluded`, unless all are."""
    count, _, rows, columns = pictures.shape
    extent, reach = (count, rows, columns), max(3, round((rows + columns) * _REACH))
    sizes, closeness, spare = (device.empty(extent, np.uint8) for _ in range(3))
    residuals, steps = (
        _Residuals(sizes, closeness, excluded, reach),
        device.put(np.asarray(_AT_TOLERANCE / tolerance, np.float32)),
    )
    device.run(_measure, extent, differences(device, pictures, estimate), steps, residuals)
    device.run(_grow, extent, closeness, reach, (0, 1), spare)
    device.run(_grow, extent, spare, reach, (1, 0), closeness)
    out = Inliers(spare, device.empty(estimate.shape), device.empty((rows, columns)))
    device.run(_combine, (1, rows, columns), pictures, residuals, Scratch((columns,)), out)
    return out


@kernel
def _differences(
    y: int,
    n: int,
    xs: Columns,
    pictures: DeviceArray,
    channels: tuple[int, ...],
    estimate: DeviceArray,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        light = usual = hue = np.float32(0)
        for c in range(len(channels)):
            light, usual = light + pictures[n, c, y, x], usual + estimate[c, y, x]
        # Compared at the darker one's brightness, since scaling that one up would magnify its noise.
        scale = np.float32(1) / max(light, usual, np.float32(1))
        for c in range(len(channels)):
            hue += abs(pictures[n, c, y, x] * usual - estimate[c, y, x] * light) * scale
        total = _LIGHT * abs(light - usual) + _HUE * hue
        out[n, y, x] = min(total * np.float32(1 / len(channels)) + np.float32(1 / 2), np.float32(WHITE))


@kernel
def _measure(n: int, y: int, xs: Columns, apart: DeviceArray, steps: DeviceArray, out: _Residuals) -> None:
    """Over 3×3 cells, which calms noise."""
    plane, sizes, closeness = apart[n], out.sizes[n, y], out.closeness[n, y]
    for x in range(*xs):
        size = np.float32(sum_around(plane, y, x)) * np.float32(1 / 3**2) * steps[y, x]
        sizes[x] = min(size, np.float32(WHITE))
        closeness[x] = np.uint8(out.reach) if size > _AT_TOLERANCE else np.uint8(0)


@kernel
def _grow(
    n: int, y: int, xs: Columns, closeness: DeviceArray, reach: int, along: tuple[int, int], out: DeviceArray
) -> None:
    """Along one axis, closeness falls by one with each step away from an object."""
    (start, stop), (rows, columns), (dy, dx) = bounds(xs), out.shape[1:], along
    for x in range(*xs):
        out[n, y, x] = 0
    for step in range(1 - reach, reach):
        row, shift, fall = closeness[n, clamp(y + step * dy, rows)], step * dx, np.uint8(abs(step))
        for x in range(max(start, -shift), min(stop, columns - shift)):
            at = np.uint64(x)
            out[n, y, at] = max(out[n, y, at], np.uint8(max(row[np.uint64(x + shift)], fall) - fall))


@inline
def _misfit(of: _Residuals, n: int, y: int, x: int) -> Real:
    """Up to 1 is an inlier. Beside an object less is tolerated: its faint parts and its shadow are there."""
    one, closeness = np.float32(1), of.closeness[n, y, x]
    strictness = one + np.float32(closeness) * _STRICTNESS / np.float32(of.reach)
    touches = one if closeness >= np.uint8(of.reach - 1) else np.float32(0)
    size = np.float32(of.sizes[n, y, x]) * np.float32(1 / _AT_TOLERANCE)
    return size * strictness + touches + np.float32(of.excluded[n, y, x]) * np.float32(WHITE)


@kernel
def _combine(
    _: int,
    y: int,
    xs: Columns,
    pictures: DeviceArray,
    residuals: _Residuals,
    scratch: DeviceArray,
    out: Inliers,
) -> None:
    least, (mask, mean, support), one = scratch[own_row(scratch, 0, y)], out, np.float32(1)
    for x in range(*xs):
        least[x], support[y, x] = _misfit(residuals, 0, y, x), 0
    for n in range(pictures.shape[0]):
        for x in range(*xs):
            least[x] = min(least[x], _misfit(residuals, n, y, x))
    for n in range(pictures.shape[0]):
        for x in range(*xs):
            mask[n, y, x] = _misfit(residuals, n, y, x) <= max(least[x] + one / np.float32(WHITE), one)
            support[y, x] += np.float32(mask[n, y, x])
    for c in range(pictures.shape[1]):
        for n in range(pictures.shape[0]):
            for x in range(*xs):
                share = np.float32(mask[n, y, x]) / support[y, x]
                mean[c, y, x] = (mean[c, y, x] if n else np.float32(0)) + share * pictures[n, c, y, x]
