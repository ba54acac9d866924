"""The rows and columns of blocks in which something has changed.

Squeezed together they make a smaller picture, in which every subject keeps its shape and a margin.
The later steps run on that, so a frame costs about as much as its subjects cover.
"""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import compiled
from cleanplate.register.light import BLOCK


class ActiveTiles(NamedTuple):
    rows: Array
    """Indices of blocks, in order."""
    columns: Array
    shape: tuple[int, ...]
    """Of the whole grid."""

    def squeeze(self, planes: Array, side: int = BLOCK) -> Array:
        """For (n, k, h, w) with `side` cells to a block. Overhanging blocks repeat the last cells."""
        out = np.empty((*planes.shape[:2], len(self.rows) * side, len(self.columns) * side), planes.dtype)
        _squeeze(
            planes.reshape(-1, *planes.shape[2:]),
            self.rows,
            self.columns,
            side,
            out.reshape(-1, *out.shape[2:]),
        )
        return out

    def spread(self, planes: Array, elsewhere: float) -> Array:
        """Squeezed planes, (..., rows, columns), back in their places."""
        out = np.full((*planes.shape[:-2], *self.shape), elsewhere, planes.dtype)
        for plane, whole in zip(
            planes.reshape(-1, *planes.shape[-2:]), out.reshape(-1, *self.shape), strict=True
        ):
            _spread(plane, self.rows, self.columns, whole)
        return out


class AllTiles:
    """For a GPU, which gains more from whole batches."""

    def squeeze(self, planes: DeviceArray, side: int = BLOCK) -> DeviceArray:
        return planes

    def spread(self, planes: DeviceArray, elsewhere: float) -> DeviceArray:
        return planes


def find_active_tiles(changed: Array, shape: tuple[int, ...]) -> ActiveTiles:
    """`changed` is uint8, (block rows, w). With no change at all, one corner is active."""
    rows, columns = np.empty(len(changed), np.int64), np.empty(changed.shape[1] // BLOCK + 2, np.int64)
    height, width = _choose(changed, np.zeros(len(columns) * BLOCK, np.uint8), rows, columns)
    return ActiveTiles(rows[:height], columns[:width], shape)


@compiled
def _choose(changed: Array, across: Array, rows: Array, columns: Array) -> tuple[int, int]:
    height = width = 0
    for y in range(len(changed)):
        found = np.uint8(0)
        for near in range(max(y - 1, 0), min(y + 2, len(changed))):
            for x in range(changed.shape[1]):
                found |= changed[near, x]
                across[x] |= changed[near, x]
        if found or (height == 0 and y == len(changed) - 1):
            rows[height], height = y, height + 1
    blocks = -(-changed.shape[1] // BLOCK)
    for block in range(blocks):
        found = np.uint8(0)
        for x in range(max(block - 1, 0) * BLOCK, min(block + 2, blocks) * BLOCK):
            found |= across[x]
        if found or (width == 0 and block == blocks - 1):
            columns[width], width = block, width + 1
    if width % 2:  # Two blocks fill the widest vectors, and a remainder would cost more than they do.
        columns[width], width = columns[width - 1] + 1, width + 1
    return height, width


@compiled
def _squeeze(planes: Array, rows: Array, columns: Array, side: int, out: Array) -> None:
    height, width, first = planes.shape[1], planes.shape[2], 0
    for last in range(len(columns)):
        if last + 1 < len(columns) and columns[last + 1] == columns[last] + 1:
            continue  # Neighbouring blocks go in one copy.
        left, start, length = columns[first] * side, first * side, (last + 1 - first) * side
        inside, first = max(min(length, width - left), 0), last + 1
        for k in range(len(planes)):
            for place in range(len(rows)):
                for y in range(side):
                    source, target = (
                        planes[k, min(rows[place] * side + y, height - 1)],
                        out[k, place * side + y],
                    )
                    for x in range(inside):
                        target[np.uint64(start + x)] = source[np.uint64(left + x)]
                    for x in range(inside, length):
                        target[np.uint64(start + x)] = source[width - 1]


@compiled
def _spread(plane: Array, rows: Array, columns: Array, out: Array) -> None:
    for y in range(len(plane)):
        row = rows[y // BLOCK] * BLOCK + y % BLOCK
        for place in range(len(columns) if row < len(out) else 0):
            left = columns[place] * BLOCK
            for x in range(min(BLOCK, out.shape[1] - left)):
                out[row, np.uint64(left + x)] = plane[y, np.uint64(place * BLOCK + x)]
