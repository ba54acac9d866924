"""The network's operations as kernels.

A plane is stored as one long row, with a zero after each of its rows and a margin of zeros at each end. A
neighbour is then a fixed offset away, and even a small map fills the machine's vectors.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, bounds, inline, kernel, own_row
from cleanplate.compute.kernels import Kernel
from cleanplate.imaging.colour import f32

# A pass takes this many inputs to this many outputs, along two strips at once. So each value that is
# loaded, a weight too, is used more than once.
_INPUTS, _OUTPUTS, _STRIP = 8, 4, 256
type _Sums = tuple[float, float, float, float]


class Layout(NamedTuple):
    rows: int
    columns: int
    width: int
    """Of a strip."""
    pairs: int
    """Of strips."""
    plane: int
    """Values from one channel to the next."""

    @classmethod
    def of(cls, rows: int, columns: int) -> Layout:
        size, vector = rows * (columns + 1), 2 * _INPUTS
        pairs = -(-size // (2 * _STRIP))
        width = -(-size // (2 * pairs * vector)) * vector
        return cls(rows, columns, width, pairs, 2 * (pairs * width + columns + 2))


class Maps(NamedTuple):
    values: DeviceArray
    """(n, channels × `Layout.plane`)."""
    layout: Layout

    @property
    def channels(self) -> int:
        return int(self.values.shape[1] // self.layout.plane)


class _Filter(NamedTuple):
    weights: DeviceArray
    """(groups of outputs, passes, `_INPUTS`, `_OUTPUTS`)."""
    biases: DeviceArray
    taps: DeviceArray
    """(passes, `_INPUTS`, 3): the channel of each input, and how far down and across it lies."""


type Filters = dict[str, _Filter]


@cache
def shipped_weights() -> dict[str, Array]:
    """For each layer, its weights (outputs, inputs, size, size), and under `NAME.bias` its biases."""
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        return dict(np.load(file))


def load_filters(device: Device, weights: Mapping[str, Array]) -> Filters:
    filters = {}
    for name in (name for name in weights if not name.endswith(".bias")):
        outputs, inputs, size, _ = weights[name].shape
        grouped = weights[name].reshape(outputs // _OUTPUTS, _OUTPUTS, -1, _INPUTS).transpose(0, 2, 3, 1)
        taps = np.indices((inputs, size, size)).reshape(3, -1).T - (0, size // 2, size // 2)
        parts = grouped.astype(f32), weights[f"{name}.bias"].astype(f32), taps.reshape(-1, _INPUTS, 3)
        filters[name] = _Filter(*map(device.put, parts))
    return filters


class Layers:
    """`unet.Operations` on a device, and the ways in and out."""

    def __init__(self, device: Device, filters: Filters) -> None:
        self._device, self._filters = device, filters
        self._inside: dict[Layout, DeviceArray] = {}

    def fold(self, planes: DeviceArray, fine: int) -> Maps:
        """(n, k, h, w) at half the resolution. The first `fine` planes keep four cells, and others one."""
        count, depth, height, width = planes.shape
        out = self._zeros(count, 3 * fine + depth, Layout.of(-(-height // 2), -(-width // 2)))
        self._device.run(_fold, (count, *out.layout[:2]), planes, fine, *out)
        return out

    def unfold(self, maps: Maps, shape: tuple[int, ...]) -> DeviceArray:
        """(n, channels / 4, *shape)."""
        out = self._device.empty((maps.values.shape[0], maps.channels // 4, *shape))
        self._device.run(_unfold, (out.shape[0], *shape), *maps, out)
        return out

    def convolve(self, name: str, maps: Maps, channels: int, size: int, rectify: bool = True) -> Maps:
        (count, _), layout = maps.values.shape, maps.layout
        if layout not in self._inside:
            self._inside[layout] = self._device.put(_inside(layout))
        out, lowest = (
            self._device.empty((count, channels * layout.plane)),
            f32(0 if rectify else np.finfo(f32).min),
        )
        extent = count, layout.pairs * channels // _OUTPUTS, layout.width
        rest = self._inside[layout], lowest, Scratch((2 * _OUTPUTS * _STRIP,)), out
        self._device.run(_convolve, extent, *maps, *self._filters[name], *rest)
        return Maps(out, layout)

    def pool(self, maps: Maps) -> Maps:
        layout = Layout.of(-(-maps.layout.rows // 2), -(-maps.layout.columns // 2))
        out = self._zeros(maps.values.shape[0], maps.channels, layout)
        self._over(_pool, out, *maps, *out)
        return out

    def add(self, maps: Maps, other: Maps) -> Maps:
        """In place."""
        self._over(_add, maps, *other, *maps)
        return maps

    def _zeros(self, count: int, channels: int, layout: Layout) -> Maps:
        return Maps(self._device.zeros((count, channels * layout.plane)), layout)

    def _over(self, body: Kernel, maps: Maps, *arguments: object) -> None:
        extent = maps.values.shape[0] * maps.channels, maps.layout.rows, maps.layout.columns
        self._device.run(body, extent, maps.channels, *arguments)


@lru_cache
def _inside(layout: Layout) -> Array:
    """1 at each place of the strips that is a cell, and 0 between and after the rows."""
    inside = np.zeros(2 * layout.pairs * layout.width, f32)
    inside[: layout.rows * (layout.columns + 1)].reshape(layout.rows, -1)[:, :-1] = 1
    return inside


@inline
def _start(layout: Layout, channel: int, row: int) -> int:
    return channel * layout.plane + (row + 1) * (layout.columns + 1) + 1


@inline
def _plus(sums: _Sums, weights: DeviceArray, value: float) -> _Sums:
    a, b, c, d = sums
    return a + weights[0] * value, b + weights[1] * value, c + weights[2] * value, d + weights[3] * value


@inline
def _load(sums: DeviceArray, x: int) -> _Sums:
    at, step = np.uint64(x), np.uint64(_STRIP)
    return sums[at], sums[at + step], sums[at + step + step], sums[at + step + step + step]


@inline
def _store(sums: DeviceArray, x: int, values: _Sums) -> None:
    at, step = np.uint64(x), np.uint64(_STRIP)
    sums[at], sums[at + step], sums[at + step + step], sums[at + step + step + step] = values


@kernel
def _convolve(
    n: int,
    y: int,
    xs: Columns,
    values: DeviceArray,
    layout: Layout,
    weights: DeviceArray,
    biases: DeviceArray,
    taps: DeviceArray,
    inside: DeviceArray,
    lowest: float,
    scratch: DeviceArray,
    out: DeviceArray,
) -> None:
    """One group of outputs along one pair of strips."""
    width, group = layout.width, y % weights.shape[0]
    first, sums, source = y // weights.shape[0] * 2 * width, scratch[own_row(scratch, n, y)], values[n]
    for k in range(2 * _OUTPUTS):
        for x in range(*xs):
            sums[np.uint64(k * _STRIP + x)] = biases[group * _OUTPUTS + k % _OUTPUTS]
    for turn in range(weights.shape[1]):
        own, at = weights[group, turn], taps[turn]
        for x in range(*xs):
            left, right = _load(sums, x), _load(sums, x + _OUTPUTS * _STRIP)
            for k in range(_INPUTS):
                place = _start(layout, at[k, 0], at[k, 1]) + at[k, 2] + first + x
                left = _plus(left, own[k], source[np.uint64(place)])
                right = _plus(right, own[k], source[np.uint64(place + width)])
            _store(sums, x, left)
            _store(sums, x + _OUTPUTS * _STRIP, right)
    for k in range(2 * _OUTPUTS):
        start, strip = _start(layout, group * _OUTPUTS + k % _OUTPUTS, 0), first + k // _OUTPUTS * width
        for x in range(*xs):
            value = max(sums[np.uint64(k * _STRIP + x)], lowest)
            out[n, np.uint64(start + strip + x)] = value * inside[np.uint64(strip + x)]
    if first == 0 and bounds(xs)[0] == 0:
        for channel in range(group * _OUTPUTS, (group + 1) * _OUTPUTS):
            for k in range(layout.columns + 2):
                out[n, channel * layout.plane + k] = out[n, (channel + 1) * layout.plane - 1 - k] = 0


@kernel
def _pool(
    m: int,
    y: int,
    xs: Columns,
    channels: int,
    values: DeviceArray,
    layout: Layout,
    out: DeviceArray,
    halved: Layout,
) -> None:
    """Of rectified maps, so that the zeros around them do no harm."""
    n, c = m // channels, m % channels
    upper, lower, start = _start(layout, c, 2 * y), _start(layout, c, 2 * y + 1), _start(halved, c, y)
    for x in range(*xs):
        above = max(values[n, np.uint64(upper + 2 * x)], values[n, np.uint64(upper + 2 * x + 1)])
        below = max(values[n, np.uint64(lower + 2 * x)], values[n, np.uint64(lower + 2 * x + 1)])
        out[n, np.uint64(start + x)] = max(above, below)


@kernel
def _add(
    m: int,
    y: int,
    xs: Columns,
    channels: int,
    values: DeviceArray,
    layout: Layout,
    out: DeviceArray,
    whole: Layout,
) -> None:
    n, c, start = m // channels, m % channels, _start(whole, m % channels, y)
    if layout.rows == whole.rows and layout.columns == whole.columns:
        for x in range(*xs):
            out[n, np.uint64(start + x)] += values[n, np.uint64(start + x)]
    else:
        source = _start(layout, c, y // 2)
        for x in range(*xs):
            out[n, np.uint64(start + x)] += values[n, np.uint64(source + (x >> 1))]


@kernel
def _fold(
    n: int, y: int, xs: Columns, planes: DeviceArray, fine: int, out: DeviceArray, layout: Layout
) -> None:
    (first, end), (depth, height, width) = bounds(xs), planes.shape[1:]
    for plane in range(depth):
        for down in range(2 if plane < fine else 1):
            row = planes[n, plane, min(2 * y + down, height - 1)]
            left = _start(layout, 4 * plane + 2 * down if plane < fine else 3 * fine + plane, y)
            for x in range(first, end):
                out[n, np.uint64(left + x)] = row[np.uint64(2 * x)]
            for x in range(first, min(end, width // 2) if plane < fine else 0):  # An odd width leaves a zero.
                out[n, np.uint64(left + layout.plane + x)] = row[np.uint64(2 * x + 1)]


@kernel
def _unfold(n: int, y: int, xs: Columns, values: DeviceArray, layout: Layout, out: DeviceArray) -> None:
    for plane in range(out.shape[1]):
        start = _start(layout, 4 * plane + 2 * (y % 2), y // 2)
        for x in range(*xs):
            out[n, plane, y, x] = values[n, np.uint64(start + (x & 1) * layout.plane + (x >> 1))]
