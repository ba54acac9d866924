"""Camera RAW, developed to 16-bit sRGB in the same way for every photo."""

from pathlib import Path
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.colour import SRGB, named_profile, profile_of_code_points
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import exif
from cleanplate.media.stills.still import Still, import_extra

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)


def inspect(path: Path, notes: list[str]) -> list[Still]:
    with _open(path) as photo:
        sizes = photo.sizes
        shape = (sizes.height, sizes.width, 1 if photo.num_colors == 1 else 3)
        # LibRaw finds the time in every format, but only to the second.
        taken = exif.moment(exif.of_tiff(path)) or photo.other.timestamp.timestamp() or None
        return [Still(path, "raw", shape, np.dtype(np.uint16), _ORIENTATION_OF_FLIP[sizes.flip % 8], taken)]


def decode(still: Still) -> Array:
    with _open(still.path) as photo:
        # Left to itself, LibRaw scales each photo by its own brightest pixels, in two places.
        image: Array = photo.postprocess(
            output_bps=16,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            use_camera_wb=True,
            output_color=import_extra("rawpy", "rawpy", still.path).ColorSpace.sRGB,
            gamma=_SRGB_CURVE,
            user_flip=0,
        )
    return image


def metadata(still: Still) -> Metadata:
    # The camera's own colour space applies only to its JPEGs.
    profile = profile_of_code_points(SRGB, grey=True) if still.shape[2] == 1 else named_profile("srgb")
    return Metadata(profile, exif.inherited(exif.of_tiff(still.path), now_srgb=True))


def _open(path: Path) -> Any:
    return import_extra("rawpy", "rawpy", path).imread(str(path))
