"""Shake or a hunting focus blurs some frames. Where sharp ones show the background, only those count."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.plate.inliers import Inliers

_SHARPEST = 85  # The percentile of the frames that sets the standard.
_BLURRED = 0.9  # A share of that standard.
_ENOUGH = 4  # Frames.


def relative_sharpness(device: Device, pictures: DeviceArray, inliers: Inliers) -> Array:
    """(n,): about 1 for the sharpest frames."""
    count, _, _, columns = pictures.shape
    sums = device.zeros((2, count, columns))
    device.run(_sum_detail, (count, 1, columns - 1), pictures, inliers.mean, inliers.mask, sums)
    shared, whole = device.get(sums).sum(axis=2)
    sharpness = shared / (whole + 1)
    return np.asarray(sharpness / (np.percentile(sharpness, _SHARPEST) or 1))


def without_blurred(device: Device, pictures: DeviceArray, inliers: Inliers) -> DeviceArray:
    """`inliers.mask`, less the blurred frames where they can be spared."""
    blurred = relative_sharpness(device, pictures, inliers) < _BLURRED
    if not blurred.any():
        return inliers.mask
    mask = device.get(inliers.mask).copy()
    mask[blurred] &= mask[~blurred].sum(axis=0, dtype=np.uint16) < _ENOUGH
    return device.put(mask)


@kernel
def _sum_detail(
    n: int,
    _: int,
    xs: Columns,
    pictures: DeviceArray,
    estimate: DeviceArray,
    mask: DeviceArray,
    sums: DeviceArray,
) -> None:
    """Down each column, the frame's gradient times the estimate's, and the estimate's squared."""
    frame, usual = pictures[n, pictures.shape[1] // 2], estimate[estimate.shape[0] // 2]
    for y in range(frame.shape[0] - 1):
        for x in range(*xs):
            right, counts = np.uint64(x + 1), np.float32(mask[n, y, x])
            dx, dy = usual[y, right] - usual[y, x], usual[y + 1, x] - usual[y, x]
            sums[0, n, x] += counts * (
                dx * (frame[y, right] - frame[y, x]) + dy * (frame[y + 1, x] - frame[y, x])
            )
            sums[1, n, x] += counts * (dx * dx + dy * dy)
