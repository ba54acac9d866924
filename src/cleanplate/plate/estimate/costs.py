"""What speaks against each frame as the background, at each cell of a coarse grid."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, clamp, inline, kernel, own_row
from cleanplate.imaging.scalars import Real

_RADIUS = 2  # Of the window in which texture, colour and motion are compared.
_SIDE = 2 * _RADIUS + 1
_DX, _DY, _STEP_X, _STEP_Y, _CHANGE, _COLOUR = range(6)  # Planes of the cues. The colours come last.
_ENERGY, _MOTION, _MEAN_COLOUR = range(3)  # Planes of the windows.

_SAME_TEXTURE = np.float32(0.75)  # A correlation.
_NOISE = np.float32(4)  # Levels by which two views of one thing may differ.
_SAME_COLOUR = np.float32(10)
_STRONGEST_RIM = np.float32(30)
_ZERO, _ONE = np.float32(0), np.float32(1)


class Evidence(NamedTuple):
    """Each is float32, (n, rows, columns)."""

    texture_matches: Array
    """How many frames show the same texture, this one included. Holding still counts as one more."""
    motion: Array
    """The mean change, in levels, from the frame to its follower."""
    rims: Array
    """The contrast of an outline that this frame has and others lack."""
    brighter: Array
    """How many frames show the same texture in clearly more light, so that this one is in a shadow."""


def weigh_evidence(device: Device, images: Array, followers: Array | None) -> Evidence:
    """`images` are (n, channels, rows, columns), and `followers` the same views a moment later."""
    count, channels, rows, columns = images.shape
    extent, depth, row = (count, rows, columns), tuple(range(channels)), Scratch((columns,))
    cues = device.empty((count, _COLOUR + channels, rows + 2 * _RADIUS, columns + 2 * _RADIUS))
    later = device.put(images if followers is None else followers)
    device.run(_cues, (count, *cues.shape[2:]), device.put(images), later, cues)
    windows = device.empty((_MEAN_COLOUR + channels, *extent))
    device.run(_windows, extent, cues, windows)
    texture_matches, rims, brighter = (device.empty(extent) for _ in range(3))
    # Rows come first, so that one row of every frame stays in the cache.
    device.run(
        _texture_matches,
        (rows, count, columns),
        cues,
        depth,
        windows,
        np.float32(followers is not None),
        row,
        texture_matches,
        brighter,
    )
    device.run(_rims, (rows, count, columns), cues, depth, texture_matches, row, rims)
    return Evidence(*(device.get(part) for part in (texture_matches, windows[_MOTION], rims, brighter)))


@kernel
def _cues(
    n: int, y: int, xs: Columns, images: DeviceArray, followers: DeviceArray, cues: DeviceArray
) -> None:
    """With a margin that repeats the border, so that later loops need no tests."""
    channels, rows, columns = images.shape[1:]
    row, share = clamp(y - _RADIUS, rows), np.float32(1 / channels)
    for x in range(*xs):
        at = clamp(x - _RADIUS, columns)
        dx = dy = step_x = step_y = change = np.float32(0)
        for c in range(channels):
            across = images[n, c, row, clamp(at + 1, columns)] - images[n, c, row, clamp(at - 1, columns)]
            down = images[n, c, clamp(row + 1, rows), at] - images[n, c, clamp(row - 1, rows), at]
            dx, dy, step_x, step_y = dx + across, dy + down, step_x + abs(across), step_y + abs(down)
            change += abs(images[n, c, row, at] - followers[n, c, row, at])
            cues[n, _COLOUR + c, y, x] = images[n, c, row, at] * share
        cues[n, _DX, y, x], cues[n, _DY, y, x], cues[n, _CHANGE, y, x] = (
            dx * share,
            dy * share,
            change * share,
        )
        cues[n, _STEP_X, y, x], cues[n, _STEP_Y, y, x] = step_x * share, step_y * share


@kernel
def _windows(n: int, y: int, xs: Columns, cues: DeviceArray, windows: DeviceArray) -> None:
    for plane in range(windows.shape[0]):
        for x in range(*xs):
            windows[plane, n, y, x] = 0
    for k in range(_SIDE * _SIDE):
        row, shift = y + k // _SIDE, k % _SIDE
        for x in range(*xs):
            at = np.uint64(x + shift)
            dx, dy = cues[n, _DX, row, at], cues[n, _DY, row, at]
            windows[_ENERGY, n, y, x] += dx * dx + dy * dy
        for plane in range(_MOTION, windows.shape[0]):
            for x in range(*xs):
                cue = cues[n, _CHANGE + plane - _MOTION, row, np.uint64(x + shift)]
                windows[plane, n, y, x] += cue * np.float32(1 / _SIDE**2)


@inline
def _difference(cues: DeviceArray, channels: tuple[int, ...], a: int, b: int, y: int, x: int) -> Real:
    """The mean absolute difference of two frames' channels at a cell."""
    total, at = np.float32(0), np.uint64(x + _RADIUS)
    for c in range(len(channels)):
        total += abs(cues[a, _COLOUR + c, y + _RADIUS, at] - cues[b, _COLOUR + c, y + _RADIUS, at])
    return total


@kernel
def _texture_matches(
    y: int,
    a: int,
    xs: Columns,
    cues: DeviceArray,
    channels: tuple[int, ...],
    windows: DeviceArray,
    still_counts: Real,
    scratch: DeviceArray,
    texture_matches: DeviceArray,
    brighter: DeviceArray,
) -> None:
    """Textures match where their gradients correlate, whatever the light, or both are plain and equal."""
    product = scratch[own_row(scratch, y, a)]
    for x in range(*xs):
        texture_matches[a, y, x] = _ONE + still_counts * max(_ZERO, _ONE - windows[_MOTION, a, y, x] / _NOISE)
        brighter[a, y, x] = 0
    for b in range(cues.shape[0]):
        if b == a:
            continue
        for x in range(*xs):
            product[x] = 0
        for row in range(y, y + _SIDE):
            for x in range(*xs):
                total = product[x]
                for shift in range(_SIDE):
                    at = np.uint64(x + shift)
                    total += cues[a, _DX, row, at] * cues[b, _DX, row, at]
                    total += cues[a, _DY, row, at] * cues[b, _DY, row, at]
                product[x] = total
        for x in range(*xs):
            one, other = windows[_ENERGY, a, y, x], windows[_ENERGY, b, y, x]
            slack = (
                _NOISE * np.float32(_SIDE**2) if _difference(cues, channels, a, b, y, x) < _NOISE else _ZERO
            )
            same = product[x] + slack > _SAME_TEXTURE * math.sqrt((one + slack) * (other + slack))
            shift_of_colour, gain = _ZERO, np.float32(255)
            for c in range(len(channels)):
                change = windows[_MEAN_COLOUR + c, b, y, x] - windows[_MEAN_COLOUR + c, a, y, x]
                shift_of_colour, gain = (
                    shift_of_colour + abs(change),
                    min(gain, change * np.float32(len(channels))),
                )
            alike = max(_ZERO, _ONE - shift_of_colour / _SAME_COLOUR)
            texture_matches[a, y, x] += (_ONE + alike) * np.float32(0.5) if same else _ZERO
            brighter[a, y, x] += _ONE if same and gain > _SAME_COLOUR else _ZERO


@inline
def _rim(before: Real, after: Real, excess: Real) -> Real:
    """An edge that only one frame has, between a side where two frames agree and a side where they differ."""
    disagreement = np.float32(12) * max(min(before, after) - _NOISE, _ZERO)
    return max(_ZERO, min(excess, _STRONGEST_RIM, abs(before - after) - disagreement))


@kernel
def _rims(
    y: int,
    a: int,
    xs: Columns,
    cues: DeviceArray,
    channels: tuple[int, ...],
    texture_matches: DeviceArray,
    scratch: DeviceArray,
    rims: DeviceArray,
) -> None:
    votes, row = scratch[own_row(scratch, y, a)], y + _RADIUS
    for x in range(*xs):
        rims[a, y, x] = votes[x] = 0
    for b in range(cues.shape[0]):
        for x in range(*xs):
            at = np.uint64(x + _RADIUS)
            left, right = (
                _difference(cues, channels, a, b, y, x - 1),
                _difference(cues, channels, a, b, y, x + 1),
            )
            up, down = (
                _difference(cues, channels, a, b, y - 1, x),
                _difference(cues, channels, a, b, y + 1, x),
            )
            rim = _rim(left, right, cues[a, _STEP_X, row, at] - cues[b, _STEP_X, row, at])
            rim += _rim(up, down, cues[a, _STEP_Y, row, at] - cues[b, _STEP_Y, row, at])
            # Each lasting look has one vote, however many frames share it. What merely passes has little.
            vote = min(texture_matches[b, y, x] - np.float32(0.5), np.float32(2)) / texture_matches[b, y, x]
            rims[a, y, x] += vote * rim
            votes[x] += vote
    for x in range(*xs):
        rims[a, y, x] /= votes[x]
