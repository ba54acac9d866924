"""The per-pixel median of the frames, or of some of them at each place."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.imaging.levels import value_range
from cleanplate.imaging.sorting import sorting_network


def median_rows(
    device: Device, values: DeviceArray, counted: DeviceArray, cell: tuple[int, int], top: int
) -> Array:
    """The median over the first axis of `values`, (n, rows, w × channels), which it overwrites.

    Only frames count for which `counted`, (n, cell rows, cell columns), is 1. A cell is `cell` rows by
    values, and the first row is number `top` of the picture.
    """
    count, rows, width = values.shape
    highest = values.dtype.type(value_range(values.dtype)[1])
    device.run(_push_back, (count, rows, counted.shape[2]), counted, cell, top, highest, values)
    device.run(_sort, (1, rows, width), device.put(sorting_network(count)), values)
    out = device.empty((rows, width), values.dtype)
    device.run(
        _middle, (1, rows, counted.shape[2]), values, counted, cell, top, int(values.dtype.kind == "u"), out
    )
    return device.get(out)


@kernel
def _push_back(
    n: int,
    y: int,
    xs: Columns,
    counted: DeviceArray,
    cell: tuple[int, int],
    top: int,
    highest: float,
    values: DeviceArray,
) -> None:
    """Values that do not count sort last."""
    row = counted[n, (top + y) // cell[0]]
    for x in range(*xs):
        if not row[x]:
            for i in range(x * cell[1], min((x + 1) * cell[1], values.shape[2])):
                values[n, y, i] = highest


@kernel
def _sort(_: int, y: int, xs: Columns, network: DeviceArray, values: DeviceArray) -> None:
    for k in range(network.shape[0]):
        low, high = values[network[k, 0], y], values[network[k, 1], y]
        for x in range(*xs):
            low[x], high[x] = min(low[x], high[x]), max(low[x], high[x])


@kernel
def _middle(
    _: int,
    y: int,
    xs: Columns,
    values: DeviceArray,
    counted: DeviceArray,
    cell: tuple[int, int],
    top: int,
    whole: int,
    out: DeviceArray,
) -> None:
    row = (top + y) // cell[0]
    for x in range(*xs):
        count = 0
        for n in range(counted.shape[0]):
            count += int(counted[n, row, x])
        lower, upper = values[(count - 1) // 2, y], values[count // 2, y]
        for i in range(x * cell[1], min((x + 1) * cell[1], values.shape[2])):
            middle = np.float32(lower[i]) * np.float32(0.5) + np.float32(upper[i]) * np.float32(0.5)
            out[y, i] = round(middle) if whole else middle
