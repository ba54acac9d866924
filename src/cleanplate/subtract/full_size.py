"""From the working grid back to pixels. Only cells on an outline look at the full-size frame again."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, inline, kernel, open_device
from cleanplate.imaging.colour import Triple, dot, f32, minus, opponent, ramp, read
from cleanplate.imaging.grid import between_cells, channel_indices, flat_rows
from cleanplate.imaging.neighbours import sum_around
from cleanplate.plate.background import Background, View
from cleanplate.plate.variation import COVARIANCE
from cleanplate.register.light import BLOCK, expected_colour
from cleanplate.register.warp import Mapping, source_of
from cleanplate.subtract.cells import Cells


def refine(
    device: Device, frames: DeviceArray, plate: DeviceArray, background: Background, view: View, cells: Cells
) -> Array:
    """bool, (n, height, width), on the host, for frames and a plate (1, ...) as they are stored."""
    masks = device.put(cells.masks.view(np.uint8))
    around, out = device.empty(masks.shape, np.uint8), device.zeros(frames.shape[:3], np.uint8)
    device.run(_count_around, masks.shape, masks, around)
    factor, tone = (
        background.factor,
        (f32(background.levels.black), f32(background.levels.gain), f32(background.white)),
    )
    mapping = view.motion.rescaled(factor).mapping(device)
    source = _Plate(
        flat_rows(plate), channel_indices(plate), mapping, device.put(view.light.gains), factor, tone
    )
    known = view.planes, masks, cells.contrast, cells.peak, around
    device.run(_refine, masks.shape, flat_rows(frames), source, *known, out)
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
    gains: DeviceArray
    factor: int
    tone: Triple
    """The black and the gain of the levels, and the white."""


@inline
def _pixel(rows: DeviceArray, channels: tuple[int, ...], n: int, y: int, x: int, tone: Triple) -> Triple:
    at, step = x * len(channels), len(channels) // 3
    return (
        (f32(rows[n, y, at]) - tone[0]) * tone[1],
        (f32(rows[n, y, at + step]) - tone[0]) * tone[1],
        (f32(rows[n, y, at + 2 * step]) - tone[0]) * tone[1],
    )


@inline
def _expected(source: _Plate, gain: Triple, n: int, y: int, x: int, seen: Triple) -> Triple:
    plate, channels, tone = source.rows, source.channels, source.tone
    v, u = source_of(source.mapping, n, y, x)
    row, column = (
        clamp(int(v + f32(0.5)), plate.shape[1]),
        clamp(int(u + f32(0.5)), plate.shape[2] // len(channels)),
    )
    return expected_colour(_pixel(plate, channels, 0, row, column, tone), gain, seen, tone[2])


@kernel
def _count_around(n: int, y: int, xs: Columns, mask: DeviceArray, out: DeviceArray) -> None:
    for x in range(*xs):
        out[n, y, x] = sum_around(mask[n], y, x)


@kernel
def _refine(
    n: int,
    row: int,
    xs: Columns,
    frames: DeviceArray,
    source: _Plate,
    models: DeviceArray,
    mask: DeviceArray,
    contrast: DeviceArray,
    peak: DeviceArray,
    around: DeviceArray,
    out: DeviceArray,
) -> None:
    channels, gains, factor, tone = source.channels, source.gains, source.factor, source.tone
    per_cell = f32(1 / factor)
    for column in range(*xs):
        if around[n, row, column] == 0:
            continue
        # An outline lies at half the contrast. But a cell's label stands for some pixel of it, so that a
        # faint tail stays joined to a dark body, and a shadow beside it stays out.
        own, half = contrast[n, row, column], f32(0.5) * peak[n, row, column]
        limit = min(half, f32(0.6) * own) if mask[n, row, column] else max(half, f32(1.5) * own)
        variance = models[min(n, models.shape[0] - 1), COVARIANCE, row, column]
        noise = f32(math.sqrt(variance * f32(0.5) * f32(factor))) + f32(4)
        say, doubt = f32(2) * ramp(limit / noise - f32(0.5)), f32(1) / max(noise, f32(0.25) * limit)
        gain, inside = read(gains, n, 0, row // BLOCK, column // BLOCK), around[n, row, column] == 9
        for y in range(row * factor, min((row + 1) * factor, out.shape[1])):
            for x in range(column * factor, min((column + 1) * factor, out.shape[2])):
                if inside:
                    out[n, y, x] = 1
                    continue
                seen = _pixel(frames, channels, n, y, x, tone)
                change = opponent(minus(seen, _expected(source, gain, n, y, x, seen)))
                vote = ramp((f32(math.sqrt(dot(change, change))) - limit) * doubt + f32(0.5))
                out[n, y, x] = between_cells(mask[n], per_cell, y, x) + say * (vote - f32(0.5)) > f32(0.5)


@kernel
def _interpolate(_: int, y: int, xs: Columns, cells: DeviceArray, factor: int, out: DeviceArray) -> None:
    for x in range(*xs):
        out[y, x] = between_cells(cells, f32(1 / factor), y, x)
