"""Connected regions of a mask, found on its runs, so that empty space costs almost nothing."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import compiled, inline

LEFT, TOP, WIDTH, HEIGHT, AREA, CENTRE_X, CENTRE_Y, ORIENTATION, MAJOR_AXIS, MINOR_AXIS, _COLUMNS = range(11)
# While runs are summed, the last three hold the second moments.
_XX, _YY, _XY = ORIENTATION, MAJOR_AXIS, MINOR_AXIS


class Regions(NamedTuple):
    runs: Array
    """(runs, 3): row, first column and the column after the last, in raster order."""
    labels: Array
    """The region of each run, numbered from 0 in order of first appearance."""
    table: Array
    """A row for each region, with the columns above."""

    @property
    def areas(self) -> Array:
        return self.table[:, AREA]

    @property
    def boxes(self) -> Array:
        """(regions, 4): x, y, width and height."""
        return self.table[:, LEFT:AREA]

    @property
    def centroids(self) -> Array:
        return self.table[:, CENTRE_X:ORIENTATION]

    def peaks(self, values: Array) -> Array:
        """The greatest value of a picture in each region."""
        return _peaks(values, *self)

    def paint(self, mask: Array, chosen: Array, value: bool) -> None:
        _paint(mask.view(np.uint8), self.runs, self.labels, chosen, int(value))


def find_regions(mask: Array, value: bool = True) -> Regions:
    """The regions of a C-contiguous boolean mask: 8-connected, or 4-connected for its gaps."""
    return Regions(*_label_runs(mask.view(np.uint8), int(value)))


@compiled
def _label_runs(mask: Array, value: int) -> tuple[Array, Array, Array]:
    room = 32 * len(mask)
    while True:
        runs = np.empty((room, 3), np.int32)
        count = _find_runs(mask, value, runs)
        if count <= room:
            break
        room = count
    runs, labels = runs[:count], np.empty(count, np.int64)
    table = np.empty((_label(runs, value, labels), _COLUMNS))
    _measure(runs, labels, table)
    return runs, labels, table


@inline
def _find_runs(mask: Array, value: int, runs: Array) -> int:
    """Counts them all, and stores as many as fit."""
    count = 0
    for y in range(len(mask)):
        row = mask[y]
        x = _skip(row, 0, 1 - value)
        while x < len(row):
            end = _skip(row, x, value)
            if count < len(runs):
                runs[count, 0], runs[count, 1], runs[count, 2] = y, x, end
            count += 1
            x = _skip(row, end, 1 - value)
    return count


@inline
def _all(row: Array, x: int, length: int, value: int) -> bool:
    differs = np.uint8(0)
    for k in range(length):
        differs = np.uint8(differs | np.uint8(row[np.uint64(x + k)] ^ np.uint8(value)))
    return not differs


@inline
def _skip(row: Array, x: int, value: int) -> int:
    """The first column from x on that does not hold `value`."""
    while x + 128 <= len(row) and _all(row, x, 128, value):
        x += 128
    while x + 16 <= len(row) and _all(row, x, 16, value):
        x += 16
    while x < len(row) and row[np.uint64(x)] == value:
        x += 1
    return x


@inline
def _label(runs: Array, reach: int, parent: Array) -> int:
    """Union-find, which leaves labels in `parent` and counts them. A reach of 1 joins at corners too."""
    first = 0
    for run in range(len(runs)):
        y, start, end, parent[run] = runs[run, 0], runs[run, 1], runs[run, 2], run
        while runs[first, 0] < y - 1 or (runs[first, 0] == y - 1 and runs[first, 2] + reach <= start):
            first += 1
        above = first
        while runs[above, 0] == y - 1 and runs[above, 1] < end + reach:
            a, b = _root(parent, above), _root(parent, run)
            parent[max(a, b)] = min(a, b)
            above += 1
    count = 0
    for run in range(len(runs)):
        is_root = parent[run] == run
        parent[run] = count if is_root else parent[parent[run]]
        count += is_root
    return count


@inline
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@inline
def _measure(runs: Array, labels: Array, table: Array) -> None:
    table[:] = 0
    for run in range(len(runs)):
        y, start, end = float(runs[run, 0]), float(runs[run, 1]), float(runs[run, 2])
        sums, length, middle = table[labels[run]], end - start, (start + end - 1) / 2
        if sums[AREA] == 0:
            sums[LEFT], sums[TOP] = start, y
        sums[LEFT], sums[WIDTH], sums[HEIGHT] = min(sums[LEFT], start), max(sums[WIDTH], end), y + 1
        sums[AREA] += length
        sums[CENTRE_X] += length * middle
        sums[CENTRE_Y] += length * y
        sums[_XX] += length * (middle * middle + (length * length - 1) / 12)
        sums[_YY] += length * y * y
        sums[_XY] += length * middle * y
    for region in range(len(table)):
        row = table[region]
        area = row[AREA]
        cx, cy = row[CENTRE_X] / area, row[CENTRE_Y] / area
        xx, yy, xy = row[_XX] / area - cx * cx, row[_YY] / area - cy * cy, row[_XY] / area - cx * cy
        mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        row[WIDTH], row[HEIGHT] = row[WIDTH] - row[LEFT], row[HEIGHT] - row[TOP]
        row[CENTRE_X], row[CENTRE_Y], row[ORIENTATION] = cx, cy, math.degrees(math.atan2(2 * xy, xx - yy)) / 2
        row[MAJOR_AXIS] = 4 * math.sqrt(max(mean + spread, 0.0))
        row[MINOR_AXIS] = 4 * math.sqrt(max(mean - spread, 0.0))


@compiled
def _paint(mask: Array, runs: Array, labels: Array, chosen: Array, value: int) -> None:
    for run in range(len(runs)):
        if chosen[labels[run]]:
            for x in range(runs[run, 1], runs[run, 2]):
                mask[runs[run, 0], np.uint64(x)] = value


@compiled
def _peaks(values: Array, runs: Array, labels: Array, table: Array) -> Array:
    peaks = np.full(len(table), np.finfo(np.float32).min)
    for run in range(len(runs)):
        peak = peaks[labels[run]]
        for x in range(runs[run, 1], runs[run, 2]):
            peak = max(peak, values[runs[run, 0], np.uint64(x)])
        peaks[labels[run]] = peak
    return peaks
