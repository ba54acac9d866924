"""Pictures moved from one camera position to another."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, inline, kernel
from cleanplate.imaging.grid import between_cells, channel_indices
from cleanplate.imaging.levels import NEVER_CLIPS, Limits, stored
from cleanplate.imaging.scalars import Real
from cleanplate.register.displacement import Displacement
from cleanplate.register.geometry import has_moved, rescale

_KEYS = np.float32(-0.75)  # The parameter of his cubic. This one loses less fine detail than Catmull-Rom's.
_LINEAR, _CUBIC = (0, 1), (-1, 0, 1, 2)  # The pixels that are interpolated, along each axis.


class Mapping(NamedTuple):
    """A `Motion` as kernels read it, with `source_of`."""

    matrices: DeviceArray
    shifts: DeviceArray
    per_block: Real


class Motion(NamedTuple):
    """Where each place of n results lies in their sources: it is displaced, and then taken by a matrix."""

    matrices: Array
    """(n, 3, 3): exactly the identity where the camera has not moved."""
    displacement: Displacement | None = None

    @property
    def moved(self) -> Array:
        """bool, (n,). Only a picture that has moved is displaced."""
        return has_moved(self.matrices)

    def of(self, frames: slice | Array) -> Motion:
        field = self.displacement
        return Motion(self.matrices[frames], field and field._replace(shifts=field.shifts[frames]))

    def rescaled(self, factor: float) -> Motion:
        """For pictures with `factor` times as many pixels along each side."""
        field = self.displacement
        return Motion(rescale(self.matrices, factor), field and field._replace(block=field.block * factor))

    def mapping(self, device: Device) -> Mapping:
        shifts, block = self.displacement or (np.zeros((len(self.matrices), 2, 1, 1)), 1)
        parts = (device.put(part.astype(np.float32)) for part in (self.matrices, shifts * block))
        return Mapping(next(parts), next(parts), np.float32(1 / block))

    def uncovered(self, shape: tuple[int, ...]) -> Array:
        """bool, (n, rows, columns): the cells of each result that lie partly outside its source."""
        rows, columns = shape
        outside = np.zeros((len(self.matrices), rows, columns), bool)
        x, y = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
        for k in np.flatnonzero(self.moved).tolist():
            across, down, depth = self.matrices[k]
            dx, dy = (0, 0) if self.displacement is None else self.displacement.of_pixels(k, shape)
            for a, b, c in (across, down, (columns - 1) * depth - across, (rows - 1) * depth - down):
                outside[k] |= np.float32(a) * (x + dx) < np.float32(-b) * (y + dy) - np.float32(c)
        return outside


class _Sampling(NamedTuple):
    """A tuple's length is a constant to the compiler."""

    channels: tuple[int, ...]
    """Of those that are interleaved in a row."""
    interpolated: tuple[int, ...]
    """Of the first planes. The others take the nearest cell."""
    planes: tuple[int, ...]
    taps: tuple[int, ...]
    top: int
    outside: Real
    limits: Limits


def warp_rows(device: Device, frames: DeviceArray, motion: Motion, top: int, out: DeviceArray) -> None:
    """Fill `out`, (n, rows, w × channels), with the rows from `top` of frames (n, h, w) or (n, h, w, 3)."""
    (count, height, width), (_, rows, values) = frames.shape[:3], out.shape
    how = _Sampling(channel_indices(frames), (0,), (0,), _CUBIC, top, np.float32(0), Limits.of(frames.dtype))
    source, target = frames.reshape(count, 1, height, values), out.reshape(count, 1, rows, values)
    device.run(_warp, (count, rows, width), source, motion.mapping(device), how, target)


def warp_pictures(
    device: Device, pictures: DeviceArray, motion: Motion, white: float = NEVER_CLIPS
) -> DeviceArray:
    """(n, channels, rows, columns) in the working range. What has not moved is not resampled."""
    if not motion.moved.any():
        return pictures
    planes = (0,) * pictures.shape[1]
    return _warp_planes(
        device,
        pictures,
        motion,
        _Sampling((0,), planes, planes, _CUBIC, 0, np.float32(0), Limits.up_to(white)),
    )


def warp_statistics(
    device: Device, planes: DeviceArray, motion: Motion, smooth: int, outside: float
) -> DeviceArray:
    """(n or 1, planes, rows, columns), quickly and with no overshoot, which would spoil a covariance.

    The first `smooth` planes are interpolated linearly. The others take the nearest cell, and the last of
    them is `outside` beyond the border.
    """
    every, limits = (0,) * planes.shape[1], Limits.of(planes.dtype)
    return _warp_planes(
        device,
        planes,
        motion,
        _Sampling((0,), every[:smooth], every, _LINEAR, 0, np.float32(outside), limits),
    )


def _warp_planes(device: Device, planes: DeviceArray, motion: Motion, how: _Sampling) -> DeviceArray:
    out = device.empty((len(motion.matrices), *planes.shape[1:]))
    device.run(_warp, (len(motion.matrices), *planes.shape[2:]), planes, motion.mapping(device), how, out)
    return out


@inline
def source_of(mapping: Mapping, n: int, y: int, x: int) -> tuple[Real, Real]:
    """Where a pixel of result n lies in its source, as (row, column)."""
    m, row, column = mapping.matrices, np.float32(y), np.float32(x)
    if mapping.shifts.shape[3] > 1:
        column += between_cells(mapping.shifts[n, 0], mapping.per_block, y, x)
        row += between_cells(mapping.shifts[n, 1], mapping.per_block, y, x)
    scale = np.float32(1) / (m[n, 2, 0] * column + m[n, 2, 1] * row + m[n, 2, 2])
    return (
        (m[n, 1, 0] * column + m[n, 1, 1] * row + m[n, 1, 2]) * scale,
        (m[n, 0, 0] * column + m[n, 0, 1] * row + m[n, 0, 2]) * scale,
    )


@inline
def _weights(t: Real, taps: int) -> tuple[Real, Real, Real, Real]:
    s = np.float32(1) - t
    if taps == len(_LINEAR):
        return s, t, t, t
    first, last = _KEYS * t * s * s, _KEYS * s * t * t
    second = s * s * (np.float32(1) + t + t) - last
    return first, second, np.float32(1) - first - second - last, last


@kernel
def _warp(
    n: int, y: int, xs: Columns, sources: DeviceArray, mapping: Mapping, how: _Sampling, out: DeviceArray
) -> None:
    source, depth, taps = sources[min(n, sources.shape[0] - 1)], len(how.channels), len(how.taps)
    height, width, half = source.shape[1], source.shape[2] // depth, np.float32(1 / 2)
    for x in range(*xs):
        at_y, at_x = source_of(mapping, n, how.top + y, x)
        v, u = (
            min(max(at_y, np.float32(0)), np.float32(height - 1)),
            min(max(at_x, np.float32(0)), np.float32(width - 1)),
        )
        row, left = np.int32(v), np.int32(u)
        across, down = _weights(u - np.float32(left), taps), _weights(v - np.float32(row), taps)
        for k in range(len(how.interpolated)):
            for c in range(depth):
                value = np.float32(0)
                for j in range(taps):
                    line, part = np.uint64(clamp(int(row) + j + 1 - taps // 2, height)), np.float32(0)
                    for i in range(taps):
                        column = np.uint64(clamp(int(left) + i + 1 - taps // 2, width) * depth + c)
                        part += across[i] * np.float32(source[k, line, column])
                    value += down[j] * part
                out[n, k, y, x * depth + c] = stored(value, how.limits)
        inside = (abs(v - at_y) <= half) & (abs(u - at_x) <= half)
        for k in range(len(how.interpolated), len(how.planes)):
            nearest = source[k, np.uint32(v + half), np.uint32(u + half)]
            out[n, k, y, x] = nearest if inside or k + 1 < len(how.planes) else how.outside
