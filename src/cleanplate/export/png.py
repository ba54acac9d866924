"""PNG encoding that releases the GIL, with the metadata that libpng's binding cannot write."""

import struct
import zlib

import imagecodecs
import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.marks import mark_for
from cleanplate.media.recording import Metadata

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER_END = len(_SIGNATURE) + 25  # IHDR comes first, and has a fixed size.
_RGB_MATRIX, _FULL_RANGE = 0, 1


def encode_png(image: Array, metadata: Metadata, *, frame_file: str | None = None) -> bytes:
    """Of bool (h, w), or of uint8 or uint16 with 1, 3 or 4 channels."""
    if image.dtype == np.bool_:
        plain = _one_bit(image)
    else:
        # One fixed filter: trying all five on each row takes longer than compressing it.
        plain = bytes(imagecodecs.png_encode(image, level=2, filter=imagecodecs.PNG.FILTER.UP))
    pixels = memoryview(plain)[_HEADER_END:]
    extra = [_chunk(b"tEXt", b"Software\0" + mark_for(frame_file, pixels).encode())]
    if metadata.pixel_aspect != 1:
        # Pixels per unit along x and y: wide pixels are fewer along x.
        width, height = metadata.pixel_aspect.as_integer_ratio()
        extra.append(_chunk(b"pHYs", struct.pack(">IIB", height, width, 0)))
    if metadata.code_points:
        extra.append(_chunk(b"cICP", bytes((*metadata.code_points, _RGB_MATRIX, _FULL_RANGE))))
    if metadata.icc_profile:
        extra.append(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)))
    if metadata.exif:
        extra.append(_chunk(b"eXIf", metadata.exif.removeprefix(b"Exif\0\0")))
    return b"".join((plain[:_HEADER_END], *extra, pixels))


def _one_bit(mask: Array) -> bytes:
    height, width = mask.shape
    rows = np.zeros((height, 1 + -(-width // 8)), np.uint8)  # Each row starts with its filter: none.
    rows[:, 1:] = np.packbits(mask, axis=1)
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    return _SIGNATURE + header + _chunk(b"IDAT", zlib.compress(rows.data, 1)) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
