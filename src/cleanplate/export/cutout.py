"""The foreground with soft alpha, as a folder of pictures, ProRes 4444 or WebM."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cleanplate.arrays import Array
from cleanplate.export.matte import cut_out
from cleanplate.export.pictures import convert, full_scale
from cleanplate.export.video import Encoding, stream_like, timing_notes, to_yuv, video_file
from cleanplate.export.writer import Footage, Output, Writer, join_folders, picture_per_frame
from cleanplate.imaging.levels import Levels
from cleanplate.media.colour import convert_colours
from cleanplate.media.recording import Recording
from cleanplate.subtract.result import Result

# A fixed quantiser spares ProRes its search for one, which is most of its time.
_PRORES = Encoding(
    "mov",
    "prores_ks",
    "yuva444p10le",
    {"profile": "4444", "vendor": "apl0", "flags": "+qscale", "global_quality": "236"},
)
_VP9 = Encoding(
    "webm",
    "libvpx-vp9",
    "yuva420p",
    {"crf": "18", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1", "lag-in-frames": "0"},
)


def _rgba(result: Result) -> Array:
    return cut_out(result.frame.image, result.background, result.mask)


def _suffix(recording: Recording) -> str:
    return ".tif" if recording.dtype.kind == "f" else ".png"


def _files(recording: Recording) -> list[str]:
    return [name + _suffix(recording) for name in recording.names()]


def _folder(path: Path, footage: Footage) -> AbstractContextManager[Writer]:
    recording, suffix = footage.recording, _suffix(footage.recording)
    return picture_per_frame(path, _rgba, lambda index: replace(recording.metadata(index), exif=None), suffix)


@contextmanager
def _video(encoding: Encoding, path: Path, footage: Footage) -> Iterator[Writer]:
    import av

    stream = stream_like(footage)

    def prepare(result: Result) -> tuple[int, av.VideoFrame]:
        rgba = _rgba(result)
        if rgba.dtype != np.uint8:
            alpha = convert(rgba[..., 3], np.uint16, Levels(0.0, 255 / full_scale(rgba.dtype)))
            rgba = np.dstack([convert(rgba[..., :3], np.uint16, footage.levels), alpha])
        rgba = convert_colours(rgba, stream.profile)
        picture = av.VideoFrame.from_ndarray(rgba, "rgba" if rgba.dtype == np.uint8 else "rgba64le")
        return stream.clock.tick(result.frame), to_yuv(picture, encoding, stream.colour)

    with video_file(path, encoding, stream) as append:
        yield Writer(prepare, append)


CUTOUT_FOLDER = Output(_folder, join_folders, costly=True, files=_files)
CUTOUT_FILES = {
    ".mov": Output(partial(_video, _PRORES), costly=True, notes=timing_notes),
    ".webm": Output(partial(_video, _VP9), costly=True, notes=timing_notes),
}
