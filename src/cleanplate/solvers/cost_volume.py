"""Values per node and label, laid out as the two colours of a chessboard.

A cost volume is int16, (2, rows, labels, channels, slots). Node (y, x) has colour (y + x) % 2, and is number
x // 2 of that colour in its row. All its neighbours have the other colour, so a whole colour can be
updated at once, from contiguous 16-bit values. Rows are padded to whole vectors, with a margin at each
end, so that no loop has a remainder or a test for the border.
"""

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, bounds, inline, kernel
from cleanplate.imaging.grid import channel_indices, flat_rows
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.scalars import Real

UNIT = 4
"""Steps to a level."""
LARGEST = 16000
"""Values saturate here, which leaves room to add four messages."""
_LANES = 32
_MARGIN = 16


def new_volume(device: Device, rows: int, columns: int, labels: int, channels: int) -> DeviceArray:
    slots = -(-columns // (2 * _LANES)) * _LANES + 2 * _MARGIN
    return device.zeros((2, rows, labels, channels, slots), np.int16)


def nodes_across(volume: DeviceArray) -> int:
    """Nodes of one colour in a row, padding included."""
    return int(volume.shape[-1]) - 2 * _MARGIN


def volume_of_frames(device: Device, frames: DeviceArray, levels: Levels) -> DeviceArray:
    """From frames as stored, (labels, h, w) or (labels, h, w, 3)."""
    channels, (labels, rows, columns) = channel_indices(frames), frames.shape[:3]
    out = new_volume(device, rows, columns, labels, len(channels))
    black, gain = np.float32(levels.black), np.float32(levels.gain * UNIT)
    device.run(_lay_out, (rows, labels, (columns + 1) // 2), flat_rows(frames), channels, black, gain, out)
    return out


def volume_of_planes(device: Device, planes: DeviceArray, weight: float = 1.0) -> DeviceArray:
    """From (labels, channels, rows, columns), times a weight."""
    labels, channels, rows, columns = planes.shape
    volume = volume_of_frames(device, planes.reshape(labels * channels, rows, columns), Levels(0.0, weight))
    return volume.reshape(2, rows, labels, channels, volume.shape[4])


def coarsen(device: Device, volume: DeviceArray, columns: int, weight: int) -> DeviceArray:
    """The means of 2×2 blocks of a cost volume that has this many columns, times a weight."""
    _, rows, labels, channels, _ = volume.shape
    blocks = (columns + 1) // 2
    out = new_volume(device, (rows + 1) // 2, blocks, labels, channels)
    device.run(_coarsen, (out.shape[1], labels, (blocks + 1) // 2), volume, blocks, weight, out)
    return out


@inline
def slot(i: int) -> np.uint64:
    """Unsigned, or Numba's test for a negative index would stop the loop from vectorising."""
    return np.uint64(i + _MARGIN)


@inline
def column(colour: int, y: int, i: int) -> int:
    return 2 * i + (y + colour) % 2


@inline
def _fixed(value: Real, black: Real, gain: Real) -> np.int16:
    steps = (np.float32(value) - black) * gain + np.float32(0.5)
    return np.int16(np.float32(0) if steps < 0 else np.float32(LARGEST) if steps > LARGEST else steps)


@kernel
def _lay_out(
    y: int,
    label: int,
    xs: Columns,
    frames: DeviceArray,
    channels: tuple[int, ...],
    black: Real,
    gain: Real,
    out: DeviceArray,
) -> None:
    row, depth, (start, stop) = frames[label, y], len(channels), bounds(xs)
    even, odd, pairs = out[y & 1, y, label], out[1 - (y & 1), y, label], len(row) // (2 * depth)
    for i in range(start, min(stop, pairs)):
        for c in range(depth):
            even[c, slot(i)] = _fixed(row[np.uint64(2 * i * depth + c)], black, gain)
            odd[c, slot(i)] = _fixed(row[np.uint64((2 * i + 1) * depth + c)], black, gain)
    if stop > pairs:  # An odd last column is repeated, to complete its block.
        for c in range(depth):
            even[c, slot(pairs)] = odd[c, slot(pairs)] = _fixed(row[len(row) - depth + c], black, gain)


@inline
def _block(fine: DeviceArray, y: int, label: int, c: int, x: int, weight: int) -> np.int16:
    top, bottom, at = 2 * y, min(2 * y + 1, fine.shape[1] - 1), slot(x)
    total = np.int32(fine[0, top, label, c, at]) + np.int32(fine[1, top, label, c, at])
    total += np.int32(fine[0, bottom, label, c, at]) + np.int32(fine[1, bottom, label, c, at])
    mean: Real = np.int32(total * weight + 2) >> 2
    return np.int16(mean if mean < LARGEST else LARGEST)


@kernel
def _coarsen(
    y: int, label: int, xs: Columns, fine: DeviceArray, blocks: int, weight: int, out: DeviceArray
) -> None:
    even, odd = out[y & 1, y, label], out[1 - (y & 1), y, label]
    for c in range(out.shape[3]):
        for i in range(*xs):
            even[c, slot(i)] = _block(fine, y, label, c, 2 * i, weight)
            odd[c, slot(i)] = _block(fine, y, label, c, 2 * i + 1, weight)
        if 2 * bounds(xs)[1] > blocks:
            odd[c, slot(blocks // 2)] = even[c, slot(blocks // 2)]
