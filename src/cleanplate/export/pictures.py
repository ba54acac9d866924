"""Single pictures in the format that their name asks for."""

import io
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.export.png import encode_png
from cleanplate.imaging.levels import Levels, measure_levels
from cleanplate.media import files
from cleanplate.media.colour import fits
from cleanplate.media.marks import MARK
from cleanplate.media.recording import Metadata

_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".jpg": "JPEG", ".jpeg": "JPEG"}
_JPEG_DENSITY_AT = 13  # In the JFIF segment, which comes first: the unit, and pixels per unit along x and y.
_JPEG_JFIF_END = 20
_JPEG_LONGEST_EXIF = 65533


def picture_format(path: Path) -> str:
    if files.suffix(path) not in _FORMATS:
        raise CleanplateError(f"cannot write {path}: a picture's name must end in .png, .tif or .jpg")
    return _FORMATS[files.suffix(path)]


def stored_type(format: str, dtype: DTypeLike) -> np.dtype[np.generic]:
    """The closest to `dtype` that the format holds."""
    if format == "JPEG":
        return np.dtype(np.uint8)
    return np.dtype(np.uint16 if format == "PNG" and np.dtype(dtype).kind == "f" else dtype)


def encode_picture(image: Array, format: str, metadata: Metadata, *, frame_file: str | None = None) -> bytes:
    """`frame_file` is the picture's name, if it goes into a folder of frames."""
    if (dtype := stored_type(format, image.dtype)) != image.dtype:
        image = convert(image, dtype, viewing_levels(image))
    if not fits(metadata.icc_profile, image):
        metadata = replace(metadata, icc_profile=None)
    if format == "TIFF":
        from cleanplate.export.tiff import encode_tiff

        return encode_tiff(image, metadata, frame_file=frame_file)
    return (
        encode_png(image, metadata, frame_file=frame_file)
        if format == "PNG"
        else _encode_jpeg(image, metadata)
    )


def full_scale(dtype: DTypeLike) -> float:
    return 1.0 if np.dtype(dtype).kind == "f" else float(2 ** (8 * np.dtype(dtype).itemsize) - 1)


def viewing_levels(image: Array) -> Levels:
    """A photo keeps its tones. Data that would look black or burnt out that way is stretched."""
    measured, full = measure_levels([image]), full_scale(image.dtype)
    black, span = measured.black / full, 255 / measured.gain / full
    is_photo = black >= 0 and span > 1 / 16 and 1 / 4 < black + span < 1.1
    return Levels(0.0, 255 / full) if is_photo else measured


def convert(image: Array, dtype: DTypeLike, levels: Levels) -> Array:
    """To an integer type, whose range stands for the working range of `levels`."""
    top = full_scale(dtype)
    scaled = (image - np.float32(levels.black)) * np.float32(levels.gain * top / 255)
    return np.asarray(np.clip(np.rint(scaled, out=scaled), 0, top, out=scaled), dtype)


def share_to_bytes(share: Array) -> Array:
    return convert(share, np.uint8, Levels(0.0, 255.0))


def _encode_jpeg(image: Array, metadata: Metadata) -> bytes:
    from PIL import Image

    exif = b"Exif\0\0" + metadata.exif.removeprefix(b"Exif\0\0") if metadata.exif else b""
    if len(exif) > _JPEG_LONGEST_EXIF:
        raise CleanplateError("the photo has more EXIF than a JPEG can hold: write a .png or .tif")
    file = io.BytesIO()
    Image.fromarray(image).save(
        file, "JPEG", quality=95, subsampling=0, exif=exif, icc_profile=metadata.icc_profile
    )
    width, height = metadata.pixel_aspect.limit_denominator(1000).as_integer_ratio()
    file.seek(_JPEG_DENSITY_AT)
    file.write(struct.pack(">BHH", 0, height, width))
    # Pillow would put a comment behind the EXIF and the profile, too far in to be found.
    data, comment = file.getvalue(), b"\xff\xfe" + struct.pack(">H", 2 + len(MARK)) + MARK.encode()
    return data[:_JPEG_JFIF_END] + comment + data[_JPEG_JFIF_END:]
