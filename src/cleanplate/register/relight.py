"""Pictures given another light."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.imaging.colour import PEDESTAL
from cleanplate.imaging.grid import between, interpolated
from cleanplate.imaging.levels import Levels, Limits, stored
from cleanplate.imaging.scalars import Real


class Gains(NamedTuple):
    """Light multiplies a level plus `PEDESTAL` by these, which are interpolated between cells."""

    cells: Array
    """(n, channels, rows, columns). One row and column is the same gain everywhere."""
    side: float
    """Of a cell, in the pixels of the pictures that are to be lit."""

    def of(self, frames: slice) -> Gains:
        return Gains(self.cells[frames], self.side)

    def rescaled(self, factor: float) -> Gains:
        return Gains(self.cells, self.side * factor)


class _Band(NamedTuple):
    gains: DeviceArray
    """(n, rows of cells, values in a row)."""
    per_cell: Real
    top: Real
    """The first row to be lit, counted from the top of the first of those cells."""
    darkness: Real
    """The stored value that no gain changes."""
    limits: Limits


def relight_pictures(device: Device, pictures: DeviceArray, gains: Gains, white: float) -> DeviceArray:
    """(n, channels, rows, columns) in the working range."""
    if (gains.cells == 1).all():
        return pictures
    out, (rows, columns) = device.empty(pictures.shape), pictures.shape[2:]
    across = interpolated(gains.cells, gains.side, columns).reshape(-1, gains.cells.shape[2], columns)
    band = _Band(
        device.put(across), np.float32(1 / gains.side), np.float32(0), -PEDESTAL, Limits.up_to(white)
    )
    extent = len(across), rows, columns
    device.run(_relight, extent, pictures.reshape(*extent), 0, band, out.reshape(*extent))
    return out


class Rows(NamedTuple):
    """Rows of frames as they are stored, with their channels interleaved."""

    values: DeviceArray
    """(n, rows, w × channels)."""
    top: int
    """The row of the picture that is their first."""


def relight_rows(device: Device, source: Rows, gains: Gains, levels: Levels, out: Rows) -> None:
    """Fill `out` from the same rows of the picture in `source`."""
    (count, rows, values), (_, channels, cell_rows, _) = out.values.shape, gains.cells.shape
    first = min(max(int(out.top / gains.side) - 1, 0), cell_rows - 1)
    cells = gains.cells[:, :, first : int((out.top + rows) / gains.side) + 2]
    across = np.moveaxis(interpolated(cells, gains.side, values // channels), 1, -1).reshape(
        count, -1, values
    )
    scalars = map(
        np.float32, (1 / gains.side, out.top - first * gains.side, levels.black - PEDESTAL / levels.gain)
    )
    band = _Band(device.put(across), next(scalars), next(scalars), next(scalars), Limits.of(out.values.dtype))
    device.run(_relight, (count, rows, values), source.values, out.top - source.top, band, out.values)


@kernel
def _relight(
    n: int, y: int, xs: Columns, source: DeviceArray, skipped: int, band: _Band, out: DeviceArray
) -> None:
    """A burnt-out value stays so, since the light behind it is not known."""
    above, below, share = between(band.top + np.float32(y), band.per_cell, band.gains.shape[1])
    row, upper, lower = source[n, skipped + y], band.gains[n, above], band.gains[n, below]
    for x in range(*xs):
        value, gain = np.float32(row[x]), upper[x] + share * (lower[x] - upper[x])
        lit = stored(value + (value - band.darkness) * (gain - np.float32(1)), band.limits)
        out[n, y, x] = value if value >= band.limits.highest else lit
