"""Means over square blocks of cells, in two steps that both vectorise."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Kernel, bounds, kernel


def block_means(
    device: Device, summer: Kernel, planes: int, side: int, extent: tuple[int, int, int], *args: object
) -> Array:
    """(n, planes, block rows, block columns) on the host. Overhanging blocks repeat the last cells.

    The kernel `summer` takes `args` and an array to fill: (n, planes, block rows, w), with the sums down
    each column of a row of blocks.
    """
    count, height, width = extent
    rows, columns = -(-height // side), -(-width // side)
    sums, means = device.empty((count, planes, rows, width)), device.empty((count, planes, rows, columns))
    device.run(summer, (count, rows, width), *args, sums)
    flat = (count * planes, rows)
    device.run(
        _average, (*flat, columns), sums.reshape(*flat, width), (0,) * side, means.reshape(*flat, columns)
    )
    return device.get(means)


@kernel
def _average(
    n: int, y: int, xs: Columns, sums: DeviceArray, block: tuple[int, ...], out: DeviceArray
) -> None:
    side, (start, stop), width = len(block), bounds(xs), sums.shape[2]
    share = np.float32(1 / (side * side))
    for x in range(start, min(stop, width // side)):
        total = np.float32(0)
        for k in range(side):
            total += sums[n, y, np.uint64(x * side + k)]
        out[n, y, x] = total * share
    for x in range(max(start, width // side), stop):  # Apart, so that the loop above needs no test.
        total = np.float32(0)
        for k in range(side):
            total += sums[n, y, min(x * side + k, width - 1)]
        out[n, y, x] = total * share
