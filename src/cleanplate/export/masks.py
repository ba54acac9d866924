"""Masks as a PNG folder, a lossless video or a TIFF stack, and the walk's score as a PNG folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.export.pictures import share_to_bytes
from cleanplate.export.video import Encoding, stream_like, timing_notes, video_file
from cleanplate.export.writer import (
    Footage,
    Output,
    Writer,
    geometry_only,
    join_folders,
    picture_per_frame,
    png_files,
)
from cleanplate.media.marks import MARK
from cleanplate.subtract.result import Result

SHADOW = 127
_FFV1 = Encoding("matroska", "ffv1", "gray", {"level": "1", "g": "1"})
# A plain TIFF ends at 4 GB, but more programs open it. Pure noise compresses to 0.16 bytes a pixel.
_PLAIN_TIFF_PIXELS = 2 * 10**10


def mask_bytes(result: Result) -> Array:
    levels = result.mask * np.uint8(255)
    if result.shadow is not None:
        np.maximum(levels, result.shadow * np.uint8(SHADOW), out=levels)
    return levels


def _folder(path: Path, footage: Footage) -> AbstractContextManager[Writer]:
    metadata = geometry_only(footage.recording)
    return picture_per_frame(
        path, lambda result: result.mask if result.shadow is None else mask_bytes(result), lambda _: metadata
    )


def _probabilities(path: Path, footage: Footage) -> AbstractContextManager[Writer]:
    metadata = geometry_only(footage.recording)
    return picture_per_frame(path, lambda result: share_to_bytes(result.probability), lambda _: metadata)


@contextmanager
def _video(path: Path, footage: Footage) -> Iterator[Writer]:
    import av

    stream = stream_like(footage)

    def prepare(result: Result) -> tuple[int, av.VideoFrame]:
        return stream.clock.tick(result.frame), av.VideoFrame.from_ndarray(mask_bytes(result), "gray")

    with video_file(path, _FFV1, stream) as append:
        yield Writer(prepare, append)


@contextmanager
def _stack(path: Path, footage: Footage) -> Iterator[Writer]:
    import imagecodecs
    import tifffile

    recording = footage.recording
    height, width = recording.shape[:2]
    aspect = recording.metadata().pixel_aspect
    page: dict[str, Any] = {
        "shape": (height, width),
        "dtype": np.uint8,
        "photometric": "minisblack",
        "compression": "zlib",
        "rowsperstrip": height,
        "resolution": (aspect.denominator, aspect.numerator),
        "resolutionunit": "none",
        "metadata": None,
        "software": MARK,
    }
    with tifffile.TiffWriter(path, bigtiff=recording.count * height * width > _PLAIN_TIFF_PIXELS) as stack:
        yield Writer(
            lambda result: imagecodecs.zlibng_encode(mask_bytes(result).tobytes(), level=2),
            lambda strip: stack.write(iter([strip]), **page),
        )


MASK_FOLDER = Output(_folder, join_folders, files=png_files)
MASK_FILES = {".mkv": Output(_video, notes=timing_notes), ".tif": Output(_stack), ".tiff": Output(_stack)}
PROBABILITIES = Output(_probabilities, join_folders, costly=True, files=png_files)
