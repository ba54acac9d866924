"""One picture as a TIFF. Pillow cannot write deep colour, nor tifffile EXIF, so Pillow writes only tags."""

import zlib

from PIL import Image
from PIL.ExifTags import IFD, Base

from cleanplate.arrays import Array
from cleanplate.media.marks import mark_for
from cleanplate.media.recording import Metadata

# The rest of a photo's main tags describe how its own pixels were stored.
_DESCRIPTIVE = (
    Base.ImageDescription,
    Base.Make,
    Base.Model,
    Base.Software,
    Base.DateTime,
    Base.Artist,
    Base.Copyright,
    Base.XResolution,
    Base.YResolution,
    Base.ResolutionUnit,
    IFD.Exif,
    IFD.GPSInfo,
)
_UNCOMPRESSED, _DEFLATE = 1, 8
_GREY, _RGB = 1, 2
_UNSIGNED, _FLOAT = 1, 3
_STRAIGHT_ALPHA = 2
_NO_UNIT = 1


def encode_tiff(image: Array, metadata: Metadata, *, frame_file: str | None = None) -> bytes:
    """Of uint8, uint16 or float32 with 1, 3 or 4 channels."""
    tags = Image.Exif()
    tags.load(metadata.exif or b"")
    for tag in set(tags).difference(_DESCRIPTIVE):
        del tags[tag]
    tags.endian = tags.endian or "<"
    channels = 1 if image.ndim == 2 else image.shape[2]
    pixels = image.astype(image.dtype.newbyteorder("<" if tags.endian == "<" else ">"), copy=False).tobytes()
    if channels == 4:
        # A cutout is mostly empty. A photo would take seconds to shrink by little.
        pixels = zlib.compress(pixels, 1)
        tags[Base.ExtraSamples] = _STRAIGHT_ALPHA
    tags[Base.ImageWidth] = image.shape[1]
    tags[Base.ImageLength] = tags[Base.RowsPerStrip] = image.shape[0]
    tags[Base.SamplesPerPixel] = channels
    tags[Base.BitsPerSample] = (8 * image.itemsize,) * channels
    tags[Base.SampleFormat] = (_FLOAT if image.dtype.kind == "f" else _UNSIGNED,) * channels
    tags[Base.PhotometricInterpretation] = _GREY if channels == 1 else _RGB
    tags[Base.Compression] = _DEFLATE if channels == 4 else _UNCOMPRESSED
    tags[Base.StripOffsets] = 0  # Pillow adds the length of the tags.
    tags[Base.StripByteCounts] = len(pixels)
    if metadata.pixel_aspect != 1:
        tags[Base.YResolution], tags[Base.XResolution] = metadata.pixel_aspect.as_integer_ratio()
        tags[Base.ResolutionUnit] = _NO_UNIT
    if metadata.icc_profile:
        tags[Base.InterColorProfile] = metadata.icc_profile
    tags[Base.DocumentName] = mark_for(frame_file, pixels)  # Its text is stored before any of a photo's.
    return tags.tobytes().removeprefix(b"Exif\0\0") + pixels
