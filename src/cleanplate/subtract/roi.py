"""The region of interest."""

import os

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.stills import read_mask
from cleanplate.plate.given import check_size
from cleanplate.subtract.options import Region


def region_mask(region: Region | None, shape: tuple[int, ...]) -> Array | None:
    """bool, (height, width)."""
    if region is None:
        return None
    name = "the region of interest"
    if isinstance(region, str | os.PathLike):
        name, mask = f"{name} {os.fspath(region)}", read_mask(region)
    elif np.shape(region) == (4,):
        x, y, width, height = (int(value) for value in region)
        name, mask = f"{name} {x},{y},{width},{height}", np.zeros(shape[:2], bool)
        mask[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = True
    elif np.ndim(region) == 2:
        mask = np.asarray(region) != 0
    else:
        raise CleanplateError(f"{name} must be a mask image, a 2-D array or (x, y, width, height)")
    check_size(name, mask, shape, "the recording")
    if not mask.any():
        raise CleanplateError(f"{name} covers no pixel of the {shape[1]}×{shape[0]} frames")
    return mask
