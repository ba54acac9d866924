"""HEIC photos, which libheif hands over upright."""

from pathlib import Path
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.colour import CodePoints
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import exif
from cleanplate.media.stills.still import Still, import_extra
from cleanplate.media.stills.tagging import still_metadata


def inspect(path: Path, notes: list[str]) -> list[Still]:
    photo = _open(path)
    channels, _, bits = photo.mode.partition(";")
    shape = (photo.size[1], photo.size[0], len(channels))
    taken = exif.moment(exif.parse(photo.info.get("exif")))
    return [Still(path, "heic", shape, np.dtype(np.uint16 if bits else np.uint8), taken=taken)]


def decode(still: Still) -> Array:
    return np.asarray(_open(still.path))


def metadata(still: Still) -> Metadata:
    info = _open(still.path).info
    nclx = info.get("nclx_profile")
    stated = CodePoints(nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None
    return still_metadata(
        exif.parse(info.get("exif")), info.get("icc_profile"), stated, grey=still.shape[2] < 3
    )


def _open(path: Path) -> Any:
    return import_extra("pillow_heif", "pillow-heif", path).open_heif(path, convert_hdr_to_8bit=False)
