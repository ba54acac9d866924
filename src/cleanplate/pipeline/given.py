"""A plate or a region that the user gives, checked against the frames."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.imaging.depth import match_depth
from cleanplate.media.colour import convert_colours
from cleanplate.media.pixels import describe, standardise
from cleanplate.media.stills import read_image, read_mask, read_profile
from cleanplate.plate.result import Plate
from cleanplate.register.warp import value_range
from cleanplate.subtract.colour import grey
from cleanplate.subtract.options import Region

PlateSource: TypeAlias = Plate | Array | str | os.PathLike[str]


def plate_image(
    plate: PlateSource, frames: Sequence[Array], frames_name: str, profile: bytes | None = None
) -> Array:
    """The plate with the channels, dtype and colour `profile` of these sample frames.

    An editor, a file's format or `np.median` may have changed any of them.
    """
    frame = frames[0]
    if isinstance(plate, str | os.PathLike):
        name = f"the plate {os.fspath(plate)}"
        image = convert_colours(read_image(plate), read_profile(plate), profile)
    else:
        name = "the plate"
        image = standardise(plate.image if isinstance(plate, Plate) else np.asarray(plate), name)
    _check_size(name, image, frame.shape, frames_name)
    if (image.shape, image.dtype) == (frame.shape, frame.dtype):
        return image
    stored = image.dtype
    if image.ndim != frame.ndim:
        image = np.dstack([image] * 3) if image.ndim == 2 else grey(np.moveaxis(image, 2, 0))
    if (conversion := match_depth(image, stored, frames)) is None:
        raise CleanplateError(
            f"{name} is {describe(image.shape, stored)} and the frames of {frames_name} are "
            f"{describe(frame.shape, frame.dtype)}, and no scale makes it look like them: "
            "give a TIFF of their depth"
        )
    values = image * np.float32(conversion.scale) + np.float32(
        conversion.offset + 0.5 * (frame.dtype.kind == "u")
    )
    return np.asarray(values.clip(*value_range(frame.dtype)), frame.dtype, order="C")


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
    _check_size(name, mask, shape, "the recording")
    if not mask.any():
        raise CleanplateError(f"{name} covers no pixel of the {shape[1]}×{shape[0]} frames")
    return mask


def _check_size(name: str, image: Array, shape: tuple[int, ...], frames_name: str) -> None:
    if image.shape[:2] != shape[:2]:
        sizes = f"{image.shape[1]}×{image.shape[0]}", f"{shape[1]}×{shape[0]}"
        raise CleanplateError(f"{name} is {sizes[0]}, but the frames of {frames_name} are {sizes[1]}")
