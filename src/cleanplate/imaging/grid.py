"""Frames as stored, reduced to planar float32 on a coarser grid."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, bounds, compiled, inline, kernel, own_row
from cleanplate.imaging.levels import Levels, Tone, in_working_range
from cleanplate.imaging.scalars import Real


def channel_indices(frames: DeviceArray) -> tuple[int, ...]:
    """For frames (n, h, w) or (n, h, w, 3). A tuple's length is a constant to the compiler."""
    return (0,) if len(frames.shape) == 3 else tuple(range(frames.shape[3]))


def flat_rows(frames: DeviceArray) -> DeviceArray:
    """(n, h, w × channels), in which a kernel finds channel c of pixel x at `x * len(channels) + c`."""
    count, height, width = frames.shape[:3]
    return frames.reshape(count, height, width * len(channel_indices(frames)))


def reduced_shape(frames: DeviceArray, factor: int) -> tuple[int, int, int]:
    """Channels, rows and columns of each frame after `reduce_frames`."""
    return len(channel_indices(frames)), -(-frames.shape[1] // factor), -(-frames.shape[2] // factor)


def reduce_frames(
    device: Device, frames: DeviceArray, factor: int, levels: Levels, out: DeviceArray | None = None
) -> DeviceArray:
    """Means over `factor`² blocks, in the working range, as (n, channels, ⌈h/factor⌉, ⌈w/factor⌉).

    Blocks that overhang the frame repeat its last row and column.
    """
    out = device.empty((frames.shape[0], *reduced_shape(frames, factor))) if out is None else out
    channels, (count, _, rows, columns) = channel_indices(frames), out.shape
    # A length is a constant to the compiler, and a factor of 1 gains much from being one.
    block = (factor,) * (1 if factor == 1 else 2)
    sums = Scratch((columns * factor * len(channels),))
    device.run(
        _reduce, (count, rows, columns), flat_rows(frames), channels, block, levels.for_kernel(), sums, out
    )
    return out


@kernel
def _reduce(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    channels: tuple[int, ...],
    block: tuple[int, ...],
    tone: Tone,
    scratch: DeviceArray,
    out: DeviceArray,
) -> None:
    # Rows are summed first, while the channels are still interleaved: that part is one straight loop.
    factor, depth, sums = 1 if len(block) == 1 else block[0], len(channels), scratch[own_row(scratch, n, y)]
    start, stop = bounds(xs)
    first, end = np.uint64(start * factor * depth), np.uint64(stop * factor * depth)
    stored = min(end, np.uint64(frames.shape[2]))
    for i in range(first, stored):
        sums[i] = frames[n, y * factor, i]
    for dy in range(1, factor):
        row = frames[n, min(y * factor + dy, frames.shape[1] - 1)]
        for i in range(first, stored):
            sums[i] += np.float32(row[i])
    for i in range(stored, end):
        sums[i] = sums[i - np.uint64(depth)]
    share = np.float32(1 / (factor * factor))
    for x in range(*xs):
        for c in range(depth):
            total = np.float32(0)
            for dx in range(factor):
                total += sums[np.uint64((x * factor + dx) * depth + c)]
            out[n, c, y, x] = in_working_range(total * share, tone)


@inline
def between_cells(cells: DeviceArray, scale: Real, y: int, x: int) -> Real:
    """A coarse grid, interpolated at a pixel. `scale` is one over the side of a cell."""
    above, below, down = between(y, scale, cells.shape[0])
    left, right, across = between(x, scale, cells.shape[1])
    a, b = np.float32(cells[above, left]), np.float32(cells[above, right])
    c, d = np.float32(cells[below, left]), np.float32(cells[below, right])
    upper = a + across * (b - a)
    return upper + down * (c + across * (d - c) - upper)


@inline
def between(pixel: Real, scale: Real, cells: int) -> tuple[np.uint64, np.uint64, Real]:
    """The cells on either side of a pixel, and how far it is from the first to the second."""
    at = min(
        max((np.float32(pixel) + np.float32(0.5)) * scale - np.float32(0.5), np.float32(0)),
        np.float32(cells - 1),
    )
    return np.uint64(int(at)), np.uint64(min(int(at) + 1, cells - 1)), at - np.float32(int(at))


def interpolated(cells: Array, side: float, pixels: int) -> Array:
    """float32: cells of this side, interpolated at each pixel along the last axis."""
    at = ((np.arange(pixels, dtype=np.float32) + 0.5) / np.float32(side) - 0.5).clip(0, cells.shape[-1] - 1)
    before = at.astype(np.intp)
    steps = np.diff(cells, append=cells[..., -1:])
    return np.asarray(cells[..., before] + steps[..., before] * (at % 1), np.float32)


def swap_red_and_blue(image: Array) -> Array:
    """Between BGR and RGB, much faster than copying a reversed view. Grey is returned as it is."""
    if image.ndim == 2:
        return image
    out = np.empty_like(image)
    _swap(image.reshape(-1), out.reshape(-1))
    return out


@compiled
def _swap(values: Array, out: Array) -> None:
    for x in range(len(values) // 3):
        for c in range(3):
            out[np.uint64(3 * x + c)] = values[np.uint64(3 * x + 2 - c)]
