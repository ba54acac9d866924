"""What the first bytes of a picture tell, where the decoders do not."""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_LONGEST_SMALL_CHUNK = 64
_WEBP_ANIMATION_FLAG = 0x02


def small_png_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    """The short chunks before the pixels, by type. Empty for a file that is no PNG."""
    file.seek(0)
    chunks: dict[bytes, bytes] = {}
    if file.read(len(_PNG_SIGNATURE)) != _PNG_SIGNATURE:
        return chunks
    while len(head := file.read(8)) == 8 and head[4:] != b"IDAT":
        size, kind = struct.unpack(">I4s", head)
        data = chunks[kind] = file.read(size if size <= _LONGEST_SMALL_CHUNK else 0)
        file.seek(size - len(data) + 4, os.SEEK_CUR)
    return chunks


def is_animation(path: Path) -> bool:
    """An animated PNG, WebP or AVIF, which has a still's extension."""
    if path.suffix.lower() not in (".png", ".webp", ".avif") or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:  # Whoever reads it names the cause.
        head = file.read(32).ljust(32)
        if head[8:16] == b"WEBPVP8X":
            return bool(head[20] & _WEBP_ANIMATION_FLAG)
        return head[4:12] == b"ftypavis" or int.from_bytes(small_png_chunks(file).get(b"acTL", b"")[:4]) > 1
    return False
