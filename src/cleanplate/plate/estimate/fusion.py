"""Fusion moves: a labelling takes from each proposal the regions in which that wins the outline test.

Costs that grow with a region's area favour what is seen most, so they alone would keep a large subject
that stays long.
"""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.regions import dilate
from cleanplate.plate.outlines import close_gaps, find_disputes

_THRESHOLDS = (10, 16, 25)  # Levels. The higher ones part a subject from water, shadows and uneven light.


class Fusion(NamedTuple):
    """Each is (rows, columns)."""

    winner: Array
    """The proposal that takes each cell, or -1."""
    closeness: Array
    """By how much of its rim the best proposal missed winning. inf where none differed."""


def fuse(device: Device, current: Array, proposals: Array, cost_difference: Array) -> Fusion:
    """`proposals` are (n, channels, rows, columns), and cost by `cost_difference` more than `current`."""
    pictures = device.put(proposals), device.put(current)
    apart = np.abs(proposals - current).mean(axis=1)
    winner, best, closest = (
        np.full(apart.shape[1:], -1),
        np.zeros(apart.shape[1:]),
        np.full(apart.shape[1:], np.inf),
    )
    for threshold in _THRESHOLDS:
        found = find_disputes(device, *pictures, close_gaps(apart > threshold), cost_difference)
        margins = found.margins()
        region, (frames, y, x) = found.cells(margins > 0)
        np.maximum.at(best, (y, x), margins[region])
        taken = margins[region] == best[y, x]
        winner[y[taken], x[taken]] = frames[taken]
        region, (_, y, x) = found.cells(
            (margins <= 0) & (found.rims.against_current > found.rims.against_proposal / 2)
        )
        np.minimum.at(closest, (y, x), (-margins / found.rims.length)[region])
    # The soft outline of what was beaten goes with it.
    return Fusion(np.where(winner < 0, dilate(winner, 1), winner), np.where(winner < 0, closest, np.inf))
