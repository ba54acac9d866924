"""A quick look for the blocks in which anything has changed. Only those go through the network."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, clamp, kernel, own_row
from cleanplate.imaging.colour import f32, lifted, minus, opponent, read, times
from cleanplate.plate.variation import COVARIANCE, PLATE, QUIET, TOLERANCE
from cleanplate.register.light import BLOCK
from cleanplate.subtract.features import Pair

_DEVIATIONS = f32(5)
_FAINTEST_CELL, _FAINTEST_COLUMN = f32(8), f32(5)  # Levels: of one cell, and the mean down a block.


def changed_blocks(device: Device, pair: Pair, noise: Array, sensitivity: float) -> DeviceArray:
    """uint8, (n, block rows, w). `noise` is `features.extra_noise`."""
    count, _, _, width = pair.frames.shape
    out = device.empty((count, pair.light.gains.shape[2], width), np.uint8)
    per_frame = device.put(pair.light.overall), device.put(noise)
    device.run(
        _glance,
        out.shape,
        pair.frames,
        pair.planes,
        *per_frame,
        f32(sensitivity**2),
        Scratch((3, width)),
        out,
    )
    return out


@kernel
def _glance(
    n: int,
    row: int,
    xs: Columns,
    frames: DeviceArray,
    planes: DeviceArray,
    gains: DeviceArray,
    noise: DeviceArray,
    sensitivity: float,
    scratch: DeviceArray,
    out: DeviceArray,
) -> None:
    m, gain = min(n, planes.shape[0] - 1), (gains[n, 0], gains[n, 1], gains[n, 2])
    own = scratch[own_row(scratch, n, row)]
    steps, variances, peaks = own[0], own[1], own[2]
    for x in range(*xs):
        steps[x] = variances[x] = peaks[x] = 0
    for k in range(BLOCK):
        y = clamp(row * BLOCK + k, frames.shape[2])
        for x in range(*xs):
            seen, plate = lifted(read(frames, n, 0, y, x)), lifted(read(planes, m, PLATE, y, x))
            step, red, blue = opponent(minus(seen, times(plate, gain)))
            variance = (planes[m, QUIET, y, x] + noise[n]) * _DEVIATIONS * _DEVIATIONS
            of_luma = variance + _FAINTEST_CELL * _FAINTEST_CELL
            of_chroma = of_luma + (planes[m, COVARIANCE + 1, y, x] + planes[m, COVARIANCE + 2, y, x]) * f32(
                TOLERANCE
            )
            steps[x], variances[x] = steps[x] + step, variances[x] + variance
            peaks[x] = max(peaks[x], step * step / of_luma + (red * red + blue * blue) / of_chroma)
    for x in range(*xs):
        column = steps[x] * steps[x] / (f32(2) * variances[x] + (f32(BLOCK) * _FAINTEST_COLUMN) ** 2)
        out[n, row, x] = max(peaks[x], column) * sensitivity > f32(1)
