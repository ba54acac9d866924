"""The marks by which cleanplate knows its own results, so that it neither reads them nor harms other files.

Every picture and video holds `MARK`. One in a folder of frames holds a stamp in its place, with digests of
its file name and its pixels. A run's folder also has a manifest that lists what was written there.
"""

import hashlib
import json
import os
import re
import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path

MARK = "Written by cleanplate"
MANIFEST = ".cleanplate.json"
_STAMP = "cleanplate frame v1"
_STAMP_FIELDS = re.compile(_STAMP.encode() + rb" ([0-9a-f]{16})(?: (\d+) ([0-9a-f]{8}))?")
_HEADER_BYTES = 4096


def mark_for(frame_file: str | None, pixels: bytes | memoryview) -> str:
    """For a picture that ends in these encoded `pixels`. `frame_file` is its name in a folder of frames."""
    if frame_file is None:
        return MARK
    return f"{_STAMP} {_name_digest(frame_file)} {len(pixels)} {zlib.crc32(pixels):08x}"


def is_result(path: Path) -> bool:
    """Whether cleanplate wrote this picture or video, whatever it is called now."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                ends = file.read(_HEADER_BYTES)
                if path.suffix.lower() == ".mov":  # Its tags come last.
                    file.seek(max(os.fstat(file.fileno()).st_size - _HEADER_BYTES, 0))
                    ends += file.read()
            return MARK.encode() in ends or _STAMP.encode() in ends
    return False


def is_frame(path: Path) -> bool:
    """Whether this was once written into a folder of frames."""
    return _stamp_of(path) is not None


def is_unchanged_frame(path: Path) -> bool:
    """A copy under another name is the user's, and so is a mask that they have corrected."""
    stamp = None if path.is_symlink() else _stamp_of(path)
    if stamp is None or stamp[1].decode() != _name_digest(path.name):
        return False
    # Release 0.1.0 stamped the name alone.
    return not stamp[2] or zlib.crc32(path.read_bytes()[-int(stamp[2]) :]) == int(stamp[3], 16)


def listed_results(folder: Path) -> set[str]:
    """The files that a run's manifest lists at their present size. Release 0.1.0 put no mark in them."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        sizes = json.loads((folder / MANIFEST).read_bytes())["entries"]
        present = (name for name in sizes if (folder / name).is_file())
        return {name for name in present if (folder / name).stat().st_size == sizes[name]}
    return set()


def _stamp_of(path: Path) -> re.Match[bytes] | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return _STAMP_FIELDS.search(file.read(_HEADER_BYTES))


def _name_digest(name: str) -> str:
    # Some file systems hand accents back in another form than they were given.
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", name))).hexdigest()[:16]
