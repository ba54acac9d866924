"""Seeds for the walk: towards +1 on foreground, towards −1 on background, and 0 where it is to decide."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, clamp, inline, kernel
from cleanplate.imaging.colour import PEDESTAL, dot, f32, minus, ramp
from cleanplate.imaging.neighbours import below, beside, slopes, sum_around
from cleanplate.plate.variation import TEXTURE, UNSEEN
from cleanplate.subtract.compare import LUMA_FLOOR, Comparison

BACKGROUND_SEED = f32(0.5)
"""A match counts for less than a difference, since subjects have parts that match the background."""

ENOUGH_PROOF = 3
"""For a small region to be an object."""

_BACKGROUND, _FOREGROUND, _PROVEN = f32(1.2), f32(1.9), f32(4)  # Distances.
_HALO = f32(0.2)  # Of the strongest contrast nearby.
_SHADOW_SEED = f32(0.2)  # Weak, so that the walk can win back a grey coat.
_MOST_LIGHT = f32(2.5)  # The most by which light is taken to strengthen an old edge.
_ROUGH, _SMOOTHEST = f32(14), f32(6)  # How much smoother than usual counts, and for how much at most.
_THIN_SEED, _FLANK = f32(5), 3  # Its weight, and the cells from a thin part's middle to its background.
_TEXTURE_FLOOR, _QUIET, _NEW_EDGE = f32(3), f32(2), f32(5)  # Gradients, in levels a cell.


class Seeds(NamedTuple):
    values: DeviceArray
    proof: DeviceArray
    """uint8: 1 on a great change that has an edge where the plate has none. Light and ghosts lack these."""
    peak: DeviceArray
    """The greatest contrast within two cells."""


def fixed_seeds(device: Device, frames: DeviceArray, plate: DeviceArray, ta: float, tb: float) -> DeviceArray:
    """The paper's seeds, on the root-mean-square difference over channels, for (n or 1, channels, h, w)."""
    count, depth, height, width = frames.shape
    out = device.empty((count, height, width))
    limits = f32(depth * ta * ta), f32(depth * tb * tb)
    device.run(_threshold, out.shape, frames, plate, tuple(range(depth)), *limits, out)
    return out


def automatic_seeds(device: Device, compared: Comparison, models: DeviceArray) -> Seeds:
    extent = compared.distance.shape
    retextured, row_peak = device.empty(extent), device.empty(extent)
    seeds = Seeds(device.empty(extent), device.empty(extent, np.uint8), device.empty(extent))
    device.run(
        _look_around,
        extent,
        compared.colour,
        compared.change,
        compared.distance,
        compared.contrast,
        models,
        retextured,
        row_peak,
        seeds.proof,
    )
    device.run(
        _weigh,
        extent,
        compared.distance,
        compared.contrast,
        compared.soft_shadow,
        compared.hard_shadow,
        models,
        retextured,
        row_peak,
        *seeds,
    )
    return seeds


@kernel
def _threshold(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    plate: DeviceArray,
    channels: tuple[int, ...],
    low: float,
    high: float,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        squared = f32(0)
        for c in range(len(channels)):
            difference = frames[n, c, y, x] - plate[0, c, y, x]
            squared += difference * difference
        out[n, y, x] = f32(1) if squared > high else f32(-1) if squared < low else f32(0)


@kernel
def _look_around(
    n: int,
    y: int,
    xs: Columns,
    colour: DeviceArray,
    change: DeviceArray,
    distance: DeviceArray,
    contrast: DeviceArray,
    models: DeviceArray,
    retextured: DeviceArray,
    row_peak: DeviceArray,
    proof: DeviceArray,
) -> None:
    m, own = min(n, models.shape[0] - 1), contrast[n]
    for x in range(*xs):
        (yx, yy), (ux, uy), (vx, vy) = (
            slopes(colour[n, 0], y, x),
            slopes(colour[n, 1], y, x),
            slopes(colour[n, 2], y, x),
        )
        (dyx, dyy), (dux, duy) = slopes(change[n, 0], y, x), slopes(change[n, 1], y, x)
        dvx, dvy = slopes(change[n, 2], y, x)
        across, down = (yx, ux, vx), (yy, uy, vy)
        plate_across, plate_down = minus(across, (dyx, dux, dvx)), minus(down, (dyy, duy, dvy))
        edge, old_edge = (
            dot(across, across) + dot(down, down),
            dot(plate_across, plate_across) + dot(plate_down, plate_down),
        )

        # A change of light scales the plate's gradient along with its level.
        level = colour[n, 0, y, x] + PEDESTAL
        ratio = level / max(level - change[n, 0, y, x], f32(1))
        new_x, new_y = yx - ratio * plate_across[0], yy - ratio * plate_down[0]
        tolerance = models[m, TEXTURE, y, x] + _TEXTURE_FLOOR * _TEXTURE_FLOOR
        # Leaves and ripples may be any colour, but they are never smooth.
        too_smooth = min(models[m, TEXTURE, y, x] / (_ROUGH * (yx * yx + yy * yy + f32(2))), _SMOOTHEST)
        retextured[n, y, x] = max((new_x * new_x + new_y * new_y) / tolerance, too_smooth)
        brighter = min(max(ratio, f32(1)), _MOST_LIGHT)
        is_new = edge > f32(4) * brighter * brighter * old_edge + _NEW_EDGE * _NEW_EDGE
        far = distance[n, y, x]
        proof[n, y, x] = ((far > _PROVEN) & is_new) | ((far > _FOREGROUND) & (too_smooth >= _SMOOTHEST))
        near = max(own[y, x], beside(own, y, x, -1), beside(own, y, x, 1))
        row_peak[n, y, x] = max(near, beside(own, y, x, -2), beside(own, y, x, 2))


@inline
def _deep_shadow(hard: DeviceArray, retextured: DeviceArray, y: int, x: int, dy: int, dx: int) -> float:
    y = clamp(y + dy, hard.shape[0])
    return min(beside(hard, y, x, dx) - f32(1), f32(2) - f32(0.5) * beside(retextured, y, x, dx))


@kernel
def _weigh(
    n: int,
    y: int,
    xs: Columns,
    distance: DeviceArray,
    contrast: DeviceArray,
    soft_shadow: DeviceArray,
    hard_shadow: DeviceArray,
    models: DeviceArray,
    retextured: DeviceArray,
    row_peak: DeviceArray,
    seeds: DeviceArray,
    proof: DeviceArray,
    peak: DeviceArray,
) -> None:
    m, peaks, texture, hard = min(n, models.shape[0] - 1), row_peak[n], retextured[n], hard_shadow[n]
    half, one, two = f32(0.5), f32(1), f32(2)
    for x in range(*xs):
        far = distance[n, y, x]
        around = sum_around(texture, y, x)
        same_texture = ramp(two - f32(math.sqrt(around * f32(1 / 9))))
        # The rim of a hard shadow is a new edge, so it is excused by the shadow beside it.
        deep = max(
            _deep_shadow(hard, texture, y, x, 0, 0),
            _deep_shadow(hard, texture, y, x, 0, -2),
            _deep_shadow(hard, texture, y, x, 0, 2),
            _deep_shadow(hard, texture, y, x, -2, 0),
            _deep_shadow(hard, texture, y, x, 2, 0),
        )
        shadow = max(soft_shadow[n, y, x] * same_texture, ramp(min(hard[y, x], deep)))

        near = max(peaks[y, x], below(peaks, y, x, -1), below(peaks, y, x, 1))
        peak[n, y, x] = strongest = max(near, below(peaks, y, x, -2), below(peaks, y, x, 2))

        # A tail or a leg has few seeds against many, so each of them counts for more.
        own = contrast[n]
        across = max(beside(own, y, x, -_FLANK), beside(own, y, x, _FLANK))
        flanks = min(across, max(below(own, y, x, -_FLANK), below(own, y, x, _FLANK)))
        quiet = _QUIET * _QUIET / (_QUIET * _QUIET + models[m, TEXTURE, y, x])
        thin = ramp(one - two * flanks / (own[y, x] + f32(1e-3))) * quiet * (one - shadow)
        far = max(far, ramp(two * thin) * own[y, x] / (_BACKGROUND * LUMA_FLOOR))  # Light is never so thin.
        # A subject of one or two cells has no room for an outline.
        proof[n, y, x] = max(proof[n, y, x], np.uint8(ENOUGH_PROOF * ((thin > half) & (far > two * _PROVEN))))
        # Blur and compression smear a faint halo around a strong change.
        halo = _HALO * (one - ramp(thin * f32(4)))
        solid = ramp((own[y, x] / (strongest + f32(1e-3)) - halo) / _HALO + half)

        foreground = ramp(far * (one - shadow) / _FOREGROUND - half) * solid * (one + _THIN_SEED * thin * far)
        background = ramp(two + half - two * far / _BACKGROUND) * same_texture
        excused = (BACKGROUND_SEED * (one - solid) + _SHADOW_SEED * shadow) * ramp(far - half)
        seed = foreground - BACKGROUND_SEED * background - excused
        # Where nothing speaks either way, background wins.
        seeds[n, y, x] = (seed if models[m, TEXTURE, y, x] < UNSEEN else f32(0)) - f32(0.02)
