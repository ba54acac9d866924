"""How sure a plate is."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.plate.inliers import TOLERANCE, differences

TIE = np.float32(0.4)
"""What remains of the confidence where two candidates tie."""


def confidence_of(support: Array, count: int) -> Array:
    """Each supporting frame removes a quarter of the doubt, and none is left if all `count` agree."""
    return np.asarray(1 - np.float32(0.75) ** support * (1 - (support / count) ** 2), np.float32)


def confidence_of_plate(device: Device, plate: DeviceArray, samples: DeviceArray) -> Array:
    """For a method that has no measure of its own. The plate and the samples are on the working grid."""
    apart = device.get(differences(device, samples, plate))
    return confidence_of((apart < TOLERANCE).sum(axis=0, dtype=np.uint16).astype(np.float32), len(apart))
