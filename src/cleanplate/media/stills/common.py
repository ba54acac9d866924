"""JPEG, PNG, BMP, WebP and the like, through Pillow."""

import io
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media import colour
from cleanplate.media.colour import CodePoints, Gamut
from cleanplate.media.headers import small_png_chunks
from cleanplate.media.limits import SIZE_LIMIT
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import exif
from cleanplate.media.stills.deep import bytes_after, decode_deep, hidden_bits
from cleanplate.media.stills.pillow import lenient
from cleanplate.media.stills.still import Still
from cleanplate.media.stills.tagging import still_metadata

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "WEBP", "AVIF", "JPEG2000", "TGA")
_CHANNELS = {"1": 1, "L": 1, "LA": 2, "I": 1, "I;16": 1, "F": 1, "RGB": 3, "RGBA": 4}
_DEEP = {"I": np.uint16, "I;16": np.uint16, "F": np.float32}


def inspect(path: Path, notes: list[str]) -> list[Still]:
    with _open(path) as image:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise CleanplateError(f"{path} is an animation, where a still is needed")
        mode = _decoded_mode(image)
        dtype = np.dtype(np.uint16 if hidden_bits(image, path) else _DEEP.get(mode, np.uint8))
        tags = exif.parse(image.info.get("exif"))
        shape = (image.height, image.width, _CHANNELS[mode])
        return [Still(path, "common", shape, dtype, exif.orientation(tags), exif.moment(tags))]


def decode(still: Still) -> Array:
    with _open(still.path) as image:
        if bits := hidden_bits(image, still.path):
            return decode_deep(still.path, image.format, bits)
        if image.mode == "CMYK" and (inks := image.info.get("icc_profile")) and inks[16:20] == b"CMYK":
            from PIL.ImageCms import createProfile, profileToProfile

            return np.asarray(
                profileToProfile(image, io.BytesIO(inks), createProfile("sRGB"), outputMode="RGB")
            )
        mode = _decoded_mode(image)
        pixels = np.asarray(image if mode == image.mode else image.convert(mode))
        return pixels.astype(np.uint16) if mode == "I" else pixels


def metadata(still: Still) -> Metadata:
    with _open(still.path) as image:
        tags, grey = exif.parse(image.info.get("exif")), still.shape[2] < 3
        if image.mode == "CMYK":
            return Metadata(exif=exif.inherited(tags, now_srgb=True))
        profile, stated = image.info.get("icc_profile"), None
        if image.format == "AVIF" and (box := bytes_after(still.path, b"colrnclx", 4)):
            stated = CodePoints(*struct.unpack(">HH", box))
        found = still_metadata(tags, profile, stated, grey=grey)
        return _with_png_colours(found, image, still.path, grey) if image.format == "PNG" else found


def first_delay(animation: Path) -> float:
    with _open(animation) as image:
        image.seek(int(image.info.get("default_image", False)))
        image.load()
        return float(image.info.get("duration", 0))


def _with_png_colours(found: Metadata, image: ImageFile, path: Path, grey: bool) -> Metadata:
    """PNG ranks its chunks: cICP, then a profile, then sRGB, then gAMA and cHRM."""
    with path.open("rb") as file:
        cicp = small_png_chunks(file).get(b"cICP", b"")
    if len(cicp) == 4 and (points := colour.code_points(cicp[0], cicp[1])):
        full_range = bool(cicp[3])
        profile = colour.profile_of_code_points(points, grey=grey, full_range=full_range)
        return replace(found, icc_profile=profile, code_points=points if full_range else None)
    if found.icc_profile:
        return found
    if "srgb" in image.info:
        return replace(found, icc_profile=colour.profile_of_code_points(colour.SRGB, grey=grey))
    encoding, xy = image.info.get("gamma"), image.info.get("chromaticity", ())
    gamut = Gamut.listed(*xy) if len(xy) == 8 and all(xy[1::2]) else None
    if encoding or gamut:
        gamma = 1 / encoding if encoding else None
        return replace(found, icc_profile=colour.profile_of_gamma(gamut, gamma, grey=grey))
    return found


def _open(path: Path) -> ImageFile:
    try:
        with lenient():
            return Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise CleanplateError(f"{path} is too large: {SIZE_LIMIT}") from None


def _decoded_mode(image: ImageFile) -> str:
    alpha = "A" * image.has_transparency_data
    if image.mode == "P" and image.palette is not None:
        layout, data = image.palette.getdata()
        colours = np.frombuffer(bytes(data), np.uint8).reshape(-1, len(layout))[:, :3]
        return ("L" if (colours == colours[:, :1]).all() else "RGB") + alpha
    if image.format == "PNG" and image.tile[0].args == "LA;16B":
        return "LA"
    if image.mode in ("L", "RGB"):
        return image.mode + alpha
    return image.mode if image.mode in _CHANNELS else "RGB"
