"""Interactive Digital Photomontage's minimum-contrast objective and colours-and-gradients seam cost.

As in Xu and Huang's comparison, belief propagation stands in for graph cuts.
"""

import math

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, kernel
from cleanplate.imaging.grid import channel_indices, reduce_frames
from cleanplate.imaging.levels import Levels
from cleanplate.plate.baselines.labelling import plate_of_least_energy
from cleanplate.plate.options import PlateOptions
from cleanplate.solvers.belief import Energy
from cleanplate.solvers.cost_volume import volume_of_planes


def estimate(device: Device, frames: DeviceArray, levels: Levels, options: PlateOptions) -> Array:
    # Three features a channel, which first stand in float32 beside their volume.
    features = 3 * 3 * len(channel_indices(frames))
    return plate_of_least_energy(
        device, frames, lambda part: photomontage_energy(device, part, levels, options.mu), features, options
    )


def photomontage_energy(device: Device, frames: DeviceArray, levels: Levels, mu: float) -> Energy:
    """μ times the gradient's magnitude, plus what two frames differ by in colour and gradient at a seam."""
    colours = reduce_frames(device, frames, 1, levels)
    count, channels, rows, columns = colours.shape
    features, contrast = (
        device.empty((count, 3 * channels, rows, columns)),
        device.empty((count, 1, rows, columns)),
    )
    device.run(_describe, (count, rows, columns), colours, features, contrast)
    return Energy(
        volume_of_planes(device, contrast, mu), volume_of_planes(device, features), columns, math.inf
    )


@kernel
def _describe(
    n: int, y: int, xs: Columns, colours: DeviceArray, features: DeviceArray, contrast: DeviceArray
) -> None:
    channels, rows, columns = colours.shape[1:]
    half, raised = np.float32(0.5), np.float32(128)  # A cost volume holds nothing negative.
    for x in range(*xs):
        total = np.float32(0)
        for c in range(channels):
            across = half * (
                colours[n, c, y, clamp(x + 1, columns)] - colours[n, c, y, clamp(x - 1, columns)]
            )
            down = half * (colours[n, c, clamp(y + 1, rows), x] - colours[n, c, clamp(y - 1, rows), x])
            features[n, 3 * c, y, x] = colours[n, c, y, x]
            features[n, 3 * c + 1, y, x], features[n, 3 * c + 2, y, x] = across + raised, down + raised
            total += math.sqrt(across * across + down * down)
        contrast[n, 0, y, x] = total
