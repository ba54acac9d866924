"""A frame against its relit plate, cell by cell, in units of the background's own variation."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.colour import (
    Triple,
    dot,
    f32,
    lifted,
    luma,
    minus,
    opponent,
    ramp,
    read,
    scaled,
    times,
)
from cleanplate.plate.variation import COVARIANCE, PLATE, TOLERANCE
from cleanplate.register.light import BLOCK, Light, expected_colour

# However clean the footage, smaller changes than these are reflections, glare and compression.
LUMA_FLOOR, _CHROMA_FLOOR = f32(8), f32(9)
_SOFT_SHADOW = f32(0.3)  # The most light that a shadow takes away, unless the footage shows darker ones.
_OVERSHOOT = f32(0.25)
_WORTH_A_LOOK, _FAINT_CELLS = f32(1.8), 5  # A cell's distance, or so many of a column's eight past 1.
_LIT = f32(1.2)  # The distance left to a colour that other light nearby explains: no seed either way.


class Comparison(NamedTuple):
    colour: DeviceArray
    """(n, 3, h, w): the frame in opponent colours."""
    change: DeviceArray
    """(n, 3, h, w): the same, less the relit plate."""
    distance: DeviceArray
    """(n, h, w): the Mahalanobis length of the change."""
    contrast: DeviceArray
    """Its length in levels, or 0 where it is within the variation."""
    soft_shadow: DeviceArray
    """0 to 1: how well the plate explains the colour if it is a little darker."""
    hard_shadow: DeviceArray
    """0 to 1: the same on the way to the scene's hard shadow, and up to 2 when it is all the way there."""


def compare(
    device: Device,
    frames: DeviceArray,
    models: DeviceArray,
    light: Light,
    extra_noise: Array,
    shadow: Triple,
    white: float,
    sensitivity: float = 1.0,
) -> Comparison:
    """`extra_noise` is a variance for each frame, `white` the level that clips and `shadow` an RGB gain."""
    count, _, height, width = frames.shape
    extent, rows = (count, height, width), light.gains.shape[2]
    gains = device.empty((count, 6, rows, width))
    blocks = device.put(light.gains.reshape(count * 6, rows, -1))
    device.run(_widen, (count * 6, rows, width), blocks, gains.reshape(count * 6, rows, width))
    colours = (device.empty((count, 3, height, width)) for _ in range(2))
    out = Comparison(*colours, *(device.empty(extent) for _ in range(4)))
    settings = f32(white), tuple(f32(gain - 1) for gain in shadow), f32(sensitivity**2)
    device.run(_compare, extent, frames, models, gains, device.put(extra_noise), *settings, *out)
    return out


def changed_blocks(
    device: Device,
    frames: DeviceArray,
    models: DeviceArray,
    light: Light,
    extra_noise: Array,
    sensitivity: float,
) -> DeviceArray:
    """uint8, (n, block rows, w): a quick look for cells that may be foreground, under the overall gain."""
    count, _, _, width = frames.shape
    out = device.zeros((count, light.gains.shape[2], width), np.uint8)
    per_frame = device.put(light.overall), device.put(extra_noise)
    device.run(_glance, out.shape, frames, models, *per_frame, f32(sensitivity**2), out)
    return out


@inline
def _variances(models: DeviceArray, m: int, y: int, x: int, gain: Triple, extra_noise: float) -> Triple:
    brightness = max(luma(gain), f32(0.25)) * max(luma(gain), f32(0.25))
    noise, own = extra_noise * f32(TOLERANCE**2), read(models, m, COVARIANCE, y, x)
    of_chroma = _CHROMA_FLOOR * _CHROMA_FLOOR * brightness + noise
    return own[0] + LUMA_FLOOR * LUMA_FLOOR * brightness + noise, own[1] + of_chroma, own[2] + of_chroma


@kernel
def _glance(
    n: int,
    row: int,
    xs: Columns,
    frames: DeviceArray,
    models: DeviceArray,
    gains: DeviceArray,
    extra_noise: DeviceArray,
    sensitivity: float,
    out: DeviceArray,
) -> None:
    m, gain = min(n, models.shape[0] - 1), (gains[n, 0], gains[n, 1], gains[n, 2])
    for y in range(row * BLOCK, min((row + 1) * BLOCK, frames.shape[2])):
        for x in range(*xs):
            seen, plate = lifted(read(frames, n, 0, y, x)), lifted(read(models, m, PLATE, y, x))
            change, (a, b, c) = (
                opponent(minus(seen, times(plate, gain))),
                _variances(models, m, y, x, gain, extra_noise[n]),
            )
            squared, unit = dot(times(change, change), (b * c, a * c, a * b)) * sensitivity, a * b * c
            out[n, row, x] += np.uint8(
                _FAINT_CELLS if squared > _WORTH_A_LOOK * _WORTH_A_LOOK * unit else squared > unit
            )
    for x in range(*xs):
        out[n, row, x] = out[n, row, x] >= _FAINT_CELLS


@kernel
def _widen(n: int, y: int, xs: Columns, blocks: DeviceArray, out: DeviceArray) -> None:
    for x in range(*xs):
        out[n, y, x] = blocks[n, y, np.uint64(x) // np.uint64(BLOCK)]


@inline
def _inverse(diagonal: Triple, rest: Triple, factor: float) -> tuple[Triple, Triple]:
    """`factor` times the inverse of a symmetric matrix, given as (00, 11, 22) and (01, 02, 12)."""
    (a, b, c), (d, e, f) = diagonal, rest
    first, second = (
        (b * c - f * f, a * c - e * e, a * b - d * d),
        (e * f - d * c, d * f - e * b, d * e - a * f),
    )
    scale = factor / (a * first[0] + d * second[0] + e * second[1])
    return scaled(first, scale), scaled(second, scale)


@inline
def _apply(matrix: tuple[Triple, Triple], v: Triple) -> Triple:
    (a, b, c), (d, e, f) = matrix
    return dot((a, d, e), v), dot((d, b, f), v), dot((e, f, c), v)


@inline
def _nearest_on(
    path: Triple, change: Triple, squared: float, metric: tuple[Triple, Triple]
) -> tuple[float, float]:
    """How far along `path`, from 0 to 1, the change lies, and its distance from there."""
    pull = _apply(metric, path)
    along, length = dot(pull, change), dot(pull, path)
    share = ramp(along / (length + f32(1e-6)))
    return share, f32(math.sqrt(max(squared - share * (along + along - share * length), f32(0))))


@kernel
def _compare(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    models: DeviceArray,
    gains: DeviceArray,
    extra_noise: DeviceArray,
    white: float,
    shadow: Triple,
    sensitivity: float,
    colour: DeviceArray,
    change: DeviceArray,
    distance: DeviceArray,
    contrast: DeviceArray,
    soft_shadow: DeviceArray,
    hard_shadow: DeviceArray,
) -> None:
    m, row = min(n, models.shape[0] - 1), y // BLOCK
    for x in range(*xs):
        seen, plate, gain = read(frames, n, 0, y, x), read(models, m, PLATE, y, x), read(gains, n, 0, row, x)
        expected = expected_colour(plate, gain, seen, white)
        shown, moved = opponent(seen), opponent(minus(seen, expected))

        diagonal = _variances(models, m, y, x, gain, extra_noise[n])
        metric = _inverse(diagonal, read(models, m, COVARIANCE + 3, y, x), sensitivity)
        squared = max(dot(_apply(metric, moved), moved), f32(0))

        to_other_light = opponent(times(minus(read(gains, n, 3, row, x), gain), lifted(plate)))
        # The gains are means of blocks, so the light goes a little beyond them both.
        beyond = minus(moved, scaled(to_other_light, -_OVERSHOOT))
        whole = scaled(to_other_light, f32(1) + f32(2) * _OVERSHOOT)
        _, off_light = _nearest_on(whole, beyond, dot(_apply(metric, beyond), beyond), metric)
        length = f32(math.sqrt(squared))
        lit = lifted(expected)
        _, off_soft = _nearest_on(scaled(opponent(lit), -_SOFT_SHADOW), moved, squared, metric)
        depth, off_hard = _nearest_on(opponent(times(lit, shadow)), moved, squared, metric)

        colour[n, 0, y, x], colour[n, 1, y, x], colour[n, 2, y, x] = shown
        change[n, 0, y, x], change[n, 1, y, x], change[n, 2, y, x] = moved
        distance[n, y, x] = min(length, max(off_light, _LIT))
        contrast[n, y, x] = f32(math.sqrt(dot(moved, moved))) * ramp(length - f32(1))
        soft_shadow[n, y, x] = ramp(f32(2) - off_soft) if moved[0] < 0 else f32(0)
        hard_shadow[n, y, x] = ramp(f32(2) - off_hard) * (f32(2) if depth > f32(0.85) else f32(1))
