"""A plate that the user gives, checked against the frames."""

import os
from collections.abc import Sequence

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.imaging.colour import grey
from cleanplate.imaging.depth import match_depth
from cleanplate.imaging.levels import value_range
from cleanplate.media.colour import convert_colours
from cleanplate.media.pixels import describe, standardise
from cleanplate.media.stills import read_image, read_profile
from cleanplate.plate.result import Plate

type PlateSource = Plate | Array | str | os.PathLike[str]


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
    check_size(name, image, frame.shape, frames_name)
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


def check_size(name: str, image: Array, shape: tuple[int, ...], frames_name: str) -> None:
    if image.shape[:2] != shape[:2]:
        sizes = f"{image.shape[1]}×{image.shape[0]}", f"{shape[1]}×{shape[0]}"
        raise CleanplateError(f"{name} is {sizes[0]}, but the frames of {frames_name} are {sizes[1]}")
