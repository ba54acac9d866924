"""The median of each channel."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.grid import flat_rows
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.median import median_rows
from cleanplate.plate.options import PlateOptions


def estimate(device: Device, frames: DeviceArray, levels: Levels, options: PlateOptions) -> Array:
    """It overwrites the frames."""
    rows = flat_rows(frames)
    everywhere = device.put(np.ones((*rows.shape[:2], 1), np.uint8))
    return median_rows(device, rows, everywhere, (1, rows.shape[2]), 0).reshape(frames.shape[1:])
