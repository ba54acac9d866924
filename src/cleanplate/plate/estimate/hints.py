"""Regions of frames that the user has marked to keep or to remove."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.regions import dilate, enlarge, pool
from cleanplate.imaging.thumbnails import working_factor
from cleanplate.plate.inliers import TOLERANCE

_FEATHER = 3  # Cells.


class Mark(NamedTuple):
    frame: int
    """Its position among the sampled frames."""
    mask: Array
    """bool, (height, width), in that frame's own coordinates."""
    keep: bool


class Hint(NamedTuple):
    """A mark on the coarse grid of the reference."""

    frame: int
    region: Array
    """bool, (rows, columns)."""
    unlike: Array
    """bool, (n, rows, columns): where each frame shows something other than the marked one does."""
    keep: bool


def hint_costs(hints: list[Hint], lasting: Array) -> Array:
    """0 to 1 for each frame and cell. `lasting` says where a frame shows more than a passer-by."""
    costs = np.zeros(lasting.shape, np.float32)
    for frame, region, unlike, keep in hints:
        if keep:
            costs[np.arange(len(costs)) != frame] += region
            continue
        # A rough mark takes in background too. The thing itself is where another frame has something
        # lasting to offer, and there it must go from all the frames that show it.
        offers = unlike & lasting
        thing = region & (offers if (offers & region).any() else unlike).any(axis=0)
        costs += np.float32(0.5) * (thing & ~unlike)
        costs[frame] += np.float32(0.5) * region
    return costs


def paste_near_marks(plate: Array, hinted: Array, marked: Array, levels: Levels) -> Array:
    """Copy into `plate` the marked cells of `hinted`, and the rest of each changed thing that they touch.

    Gives the cells that were copied.
    """
    from scipy import ndimage

    factor, change = working_factor(*plate.shape[:2]), np.atleast_3d(hinted - plate.astype(np.float32))
    changed = pool(np.abs(change).mean(axis=2) * levels.gain > TOLERANCE, factor)
    taken = ndimage.binary_propagation(marked, mask=dilate(changed, 1) | marked)
    share = ndimage.uniform_filter(dilate(taken, _FEATHER).astype(np.float32), 2 * _FEATHER + 1)
    mixed = plate + (enlarge(share, factor, plate.shape)[..., None] * change).reshape(plate.shape)
    plate[...] = mixed if plate.dtype.kind == "f" else mixed.round()
    return np.asarray(taken)
