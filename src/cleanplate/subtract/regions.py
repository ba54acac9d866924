"""Whole regions of a mask on the working grid: trimmed, dropped or filled."""

import math

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, compiled, kernel
from cleanplate.imaging.colour import PEDESTAL, f32
from cleanplate.imaging.runs import AREA, HEIGHT, LEFT, TOP, WIDTH, label_runs, paint, sum_over
from cleanplate.subtract.compare import Comparison
from cleanplate.subtract.seeds import ENOUGH_PROOF

LABEL, PROOF, MATCH, BRIGHTNESS = range(4)
"""Planes of flags: the walk's label; `Seeds.proof`; whether the plate shows; and luma as a percentage
of the plate's."""

_PROOF_PER_SIDE = 0.2
_BRIDGE = 2
_PINHOLE, _REAL_GAP = 30, 0.7  # Cells, and the share of a gap that must show the plate.


def cell_flags(device: Device, score: DeviceArray, proof: DeviceArray, compared: Comparison) -> Array:
    """uint8, (n, 4, h, w), on the host."""
    count, height, width = score.shape
    flags = device.empty((count, 4, height, width), np.uint8)
    device.run(_flag, score.shape, score, proof, compared.colour, compared.change, compared.distance, flags)
    return device.get(flags)


def keep_whole_objects(mask: Array, flags: Array) -> None:
    """Join broken regions, drop those that have no outline of their own, and fill false holes."""
    _keep_whole(mask.view(np.uint8), flags[PROOF], flags[MATCH], mask.astype(np.uint8), 1, 0, _BRIDGE)


@compiled
def _keep_whole(
    mask: Array, proof: Array, match: Array, closed: Array, on: int, off: int, reach: int
) -> None:
    # The constants come as arguments, or Numba would compile the functions below again for each.
    height, width = mask.shape
    runs, labels, table = label_runs(mask, on)
    if len(table) > 1:
        # A closing rejoins a tail or a limb that a faint stretch has parted from its body.
        paint(closed, runs, labels, np.ones(len(table), np.bool_), on, reach)
        runs, labels, table = label_runs(closed, off)
        paint(closed, runs, labels, np.ones(len(table), np.bool_), off, reach)
        for y in range(height):
            for x in range(width):
                mask[y, x] |= closed[y, x] > match[y, x]
        runs, labels, table = label_runs(mask, on)

    sums, unproven = sum_over(proof, runs, labels, table), np.ones(len(table), np.bool_)
    for k in range(len(table)):
        unproven[k] = sums[k] < max(ENOUGH_PROOF, _PROOF_PER_SIDE * math.sqrt(table[k, AREA]))
    paint(mask, runs, labels, unproven, off, off)

    runs, labels, table = label_runs(mask, off)
    sums, false = sum_over(match, runs, labels, table), np.ones(len(table), np.bool_)
    for k in range(len(table)):
        left, top, area = table[k, LEFT], table[k, TOP], table[k, AREA]
        across, down = table[k, WIDTH], table[k, HEIGHT]
        enclosed = left > 0 and top > 0 and left + across < width and top + down < height
        # A real gap, as between an arm and the body, shows the plate.
        false[k] = enclosed and (area < _PINHOLE or sums[k] < _REAL_GAP * area)
    paint(mask, runs, labels, false, on, off)


@kernel
def _flag(
    n: int,
    y: int,
    xs: Columns,
    score: DeviceArray,
    proof: DeviceArray,
    colour: DeviceArray,
    change: DeviceArray,
    distance: DeviceArray,
    flags: DeviceArray,
) -> None:
    for x in range(*xs):
        level = max(colour[n, 0, y, x] + PEDESTAL, f32(0))
        flags[n, LABEL, y, x] = score[n, y, x] > 0
        flags[n, PROOF, y, x] = proof[n, y, x]
        flags[n, MATCH, y, x] = distance[n, y, x] < f32(1)
        percent = f32(100) * level / max(level - change[n, 0, y, x], f32(1))
        flags[n, BRIGHTNESS, y, x] = np.int32(min(percent, f32(255)))
