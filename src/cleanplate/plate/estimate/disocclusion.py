"""Subjects too small for the coarse grid that rested long enough to get into the estimate.

A small region in which a sample wins the outline test is a disocclusion: it shows what is behind one.
"""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.regions import dilate
from cleanplate.plate.outlines import find_disputes

_THRESHOLDS = (4, 12)  # Levels. The lower finds a thin leg, the higher a body without its shadow.
_DEVIATIONS = 2  # A threshold is at least this many times the background's.
_LARGEST = 0.01  # Of the picture.
_HALO = 2  # Cells around a disocclusion that go with it.
_COST = 2


def find_disocclusions(
    device: Device, pictures: DeviceArray, estimate: DeviceArray, apart: Array, deviation: Array
) -> Array:
    """bool, (n, rows, columns). `apart` is by how many levels the pictures differ from the estimate."""

    def at(part: Device, level: int) -> Array:
        differs = apart > np.maximum(_DEVIATIONS * deviation, level).clip(0, 255).astype(np.uint8)
        found = find_disputes(
            part,
            pictures,
            estimate,
            differs,
            np.full((1, *deviation.shape), _COST, np.float32),
            _LARGEST * deviation.size,
        )
        return found.painted(found.margins() > 0)

    return np.asarray(np.logical_or(*device.map(at, _THRESHOLDS)))


def choose_witnesses(disocclusions: Array) -> Array:
    """The sample to take at each cell, or -1. Where several have one, that which shows most prevails."""
    frames, y, x = np.nonzero(disocclusions)
    by_area = np.argsort(np.bincount(frames), kind="stable")
    ranks = np.full(disocclusions.shape[1:], -1, np.int16)
    np.maximum.at(ranks, (y, x), np.argsort(by_area).astype(np.int16)[frames])
    ranks = np.where(ranks < 0, dilate(ranks, _HALO), ranks)
    return np.where(ranks < 0, -1, by_area[ranks])
