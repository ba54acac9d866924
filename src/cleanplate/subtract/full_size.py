"""From the working grid back to pixels. Only cells on an outline look at the full-size frame again."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, inline, kernel, open_device
from cleanplate.imaging.colour import Triple, dot, f32, minus, opponent, ramp, read
from cleanplate.imaging.grid import between_cells, channel_indices, flat_rows
from cleanplate.imaging.levels import Tone, in_working_range
from cleanplate.imaging.regions import dilate
from cleanplate.plate.background import Background, View
from cleanplate.plate.variation import QUIET
from cleanplate.register.light import BLOCK, expected_colour
from cleanplate.register.warp import Mapping, source_of

_OWN_INSIDE, _OWN_OUTSIDE = f32(0.6), f32(1.5)  # Of a cell's contrast.
_LEAST_NOISE = f32(4)


class Cells(NamedTuple):
    """Each is (n, h, w)."""

    masks: Array
    """bool, on the host."""
    contrast: DeviceArray


def refine(
    device: Device, frames: DeviceArray, plate: DeviceArray, background: Background, view: View, cells: Cells
) -> Array:
    """bool, (n, height, width), on the host, for frames and a plate (1, ...) as they are stored."""
    out, factor, levels = device.zeros(frames.shape[:3], np.uint8), background.factor, background.levels
    inside = ~dilate(~cells.masks, 1)
    filled, outline = (device.put(np.flatnonzero(it)) for it in (inside, dilate(cells.masks, 1) & ~inside))
    device.run(_fill, (1, 1, filled.shape[0]), filled, cells.masks.shape, factor, out)
    seen_as = (
        view.motion.rescaled(factor).mapping(device),
        bool(view.motion.moved.any()),
        device.put(view.light.gains),
    )
    source = _Plate(
        flat_rows(plate), channel_indices(plate), *seen_as, factor, levels.for_kernel(), f32(background.white)
    )
    known = view.planes, device.put(cells.masks.view(np.uint8)), cells.contrast
    device.run(_refine, (1, 1, outline.shape[0]), outline, flat_rows(frames), source, *known, out)
    return device.get(out).view(bool)


def interpolate(cells: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """A plane of the working grid, interpolated to float32 pixels."""
    out = np.empty(shape[:2], f32)
    open_device("cpu", 1).run(_interpolate, (1, *out.shape), np.ascontiguousarray(cells, f32), factor, out)
    return out


class _Plate(NamedTuple):
    """The full-size plate, and how each frame sees it."""

    rows: DeviceArray
    channels: tuple[int, ...]
    mapping: Mapping
    moved: bool
    gains: DeviceArray
    factor: int
    tone: Tone
    white: float


@inline
def _pixel(rows: DeviceArray, channels: tuple[int, ...], n: int, y: int, x: int, tone: Tone) -> Triple:
    at, step = x * len(channels), len(channels) // 3
    return (
        in_working_range(f32(rows[n, y, at]), tone),
        in_working_range(f32(rows[n, y, at + step]), tone),
        in_working_range(f32(rows[n, y, at + 2 * step]), tone),
    )


@inline
def _expected(source: _Plate, gain: Triple, n: int, y: int, x: int, seen: Triple) -> Triple:
    plate, channels, tone = source.rows, source.channels, source.tone
    if source.moved:
        v, u = source_of(source.mapping, n, y, x)
        y, x = (
            clamp(int(v + f32(0.5)), plate.shape[1]),
            clamp(int(u + f32(0.5)), plate.shape[2] // len(channels)),
        )
    return expected_colour(_pixel(plate, channels, 0, y, x, tone), gain, seen, source.white)


@inline
def _unravelled(index: int, shape: tuple[int, ...]) -> tuple[int, int, int]:
    line = index // shape[2]
    return line // shape[1], line % shape[1], index % shape[2]


@inline
def _peak(plane: DeviceArray, y: int, x: int) -> float:
    """The greatest value within two cells."""
    peak = f32(0)
    for row in range(max(y - 2, 0), min(y + 3, plane.shape[0])):
        for column in range(max(x - 2, 0), min(x + 3, plane.shape[1])):
            peak = max(peak, plane[row, column])
    return peak


@kernel
def _fill(
    _n: int, _y: int, xs: Columns, cells: DeviceArray, shape: tuple[int, ...], factor: int, out: DeviceArray
) -> None:
    for k in range(*xs):
        n, row, column = _unravelled(cells[k], shape)
        for y in range(row * factor, min((row + 1) * factor, out.shape[1])):
            for x in range(column * factor, min((column + 1) * factor, out.shape[2])):
                out[n, y, x] = 1


@kernel
def _refine(
    _n: int,
    _y: int,
    xs: Columns,
    cells: DeviceArray,
    frames: DeviceArray,
    source: _Plate,
    planes: DeviceArray,
    mask: DeviceArray,
    contrast: DeviceArray,
    out: DeviceArray,
) -> None:
    factor, half = source.factor, f32(1 / 2)
    for k in range(*xs):
        n, row, column = _unravelled(cells[k], mask.shape)
        # An outline lies at half the contrast. But a cell's label stands for some pixel of it, so that a
        # faint tail stays joined to a dark body, and a shadow beside it stays out.
        own, limit = contrast[n, row, column], half * _peak(contrast[n], row, column)
        limit = min(limit, _OWN_INSIDE * own) if mask[n, row, column] else max(limit, _OWN_OUTSIDE * own)
        variance = planes[min(n, planes.shape[0] - 1), QUIET, row, column]
        noise = f32(2) * f32(math.sqrt(variance * f32(factor))) + _LEAST_NOISE
        # A pixel has a say as far as the outline stands out from the noise.
        say, steepness = f32(2) * ramp(limit / noise - half), f32(1) / max(noise, half * half * limit)
        gain, labels = read(source.gains, n, 0, row // BLOCK, column // BLOCK), mask[n]
        for y in range(row * factor, min((row + 1) * factor, out.shape[1])):
            for x in range(column * factor, min((column + 1) * factor, out.shape[2])):
                seen = _pixel(frames, source.channels, n, y, x, source.tone)
                change = opponent(minus(seen, _expected(source, gain, n, y, x, seen)))
                vote = ramp((f32(math.sqrt(dot(change, change))) - limit) * steepness + half)
                out[n, y, x] = between_cells(labels, f32(1 / factor), y, x) + say * (vote - half) > half


@kernel
def _interpolate(_: int, y: int, xs: Columns, cells: DeviceArray, factor: int, out: DeviceArray) -> None:
    for x in range(*xs):
        out[y, x] = between_cells(cells, f32(1 / factor), y, x)
