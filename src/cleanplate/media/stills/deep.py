"""Stills of more than 8 bits that Pillow would cut down to 8."""

from pathlib import Path

import numpy as np
from PIL.ImageFile import ImageFile

from cleanplate.arrays import Array

_J2K_START, _J2K_DEPTH_AT = b"\xff\x4f\xff\x51", 42
_AV1_DEEP, _AV1_TWELVE_BITS = 0x40, 0x20


def hidden_bits(image: ImageFile, path: Path) -> int | None:
    """The bits in a sample, if they are more than Pillow gives."""
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        return None
    bits = 8
    if image.format == "PNG":
        bits = 16 if str(image.tile[0].args).endswith(";16B") else 8
    elif image.format == "PPM" and image.tile[0].codec_name != "raw":
        bits = 16 if image.tile[0].args[-1] > 255 else 8  # type: ignore[index, operator]
    elif image.format == "JPEG2000":
        bits = 1 + (bytes_after(path, _J2K_START, _J2K_DEPTH_AT)[_J2K_DEPTH_AT - len(_J2K_START)] & 0x7F)
    elif image.format == "AVIF":
        flags = bytes_after(path, b"av1C", 3)[2]
        bits = 12 if flags & _AV1_TWELVE_BITS else 10 if flags & _AV1_DEEP else 8
    return bits if bits > 8 else None


def decode_deep(path: Path, format: str | None, bits: int) -> Array:
    """uint16, with the format's white at 65535."""
    if format == "PPM":
        import av

        (frame,) = av.CodecContext.create("ppm", "r").decode(av.Packet(path.read_bytes()))
        return np.array(frame.to_ndarray(format="rgb48le", threads=1))
    import imagecodecs

    decoders = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}
    pixels: Array = getattr(imagecodecs, decoders[str(format)])(path.read_bytes())
    if pixels.dtype == np.uint16 and bits == 16:
        return pixels
    zero = 2 ** (bits - 1) if pixels.dtype.kind == "i" else 0
    scaled = (pixels + np.float32(zero)) * np.float32(65535 / (2**bits - 1))
    return np.asarray(np.rint(scaled, out=scaled), np.uint16)


def bytes_after(path: Path, signature: bytes, count: int) -> bytes:
    """What follows a header's signature, which may lie behind a large profile. Empty if there is none."""
    import mmap

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = data.find(signature)
        return b"" if at < 0 else data[at + len(signature) : at + len(signature) + count]
