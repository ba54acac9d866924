"""Times that a file holds and FFmpeg does not read, and rates that FFmpeg makes up."""

import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np

from cleanplate.arrays import Array

ANIMATIONS = ("apng", "gif", "webp_anim")
_CINE_SETUP_LENGTH_AT = 142
_CINE_TIMES_BLOCK = 1002


def cine_moments(path: Path) -> Array | None:
    """Each frame's time in seconds. The header's rate is the camera's, even if only every nth was saved."""
    with path.open("rb") as file:
        count, setup, end = struct.unpack("<20xI4xII", file.read(36))
        file.seek(setup + _CINE_SETUP_LENGTH_AT)
        file.seek(setup + int.from_bytes(file.read(2), "little"))
        # Tagged blocks lie between the setup and the table of frames.
        while file.tell() + 8 <= end and len(head := file.read(8)) == 8:
            size, kind = struct.unpack("<IH2x", head)
            if kind == _CINE_TIMES_BLOCK and size >= 8 + 8 * count:
                ticks = np.fromfile(file, "<u8", count)  # Of 2⁻³² seconds.
                return np.asarray((ticks - ticks[:1]).astype(np.int64) / 2**32)
            file.seek(max(size - 8, 0), os.SEEK_CUR)
    return None


def has_no_delays(animation: Path) -> bool:
    """Whether its first frame lasts no time, for which FFmpeg puts a delay of its own."""
    from cleanplate.media.stills.common import first_delay

    with suppress(Exception):  # Pillow raises anything on damage, which FFmpeg may read past.
        return not first_delay(animation)
    return False
