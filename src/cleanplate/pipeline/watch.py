"""A camera or a stream in, a result for each frame that there is time for out."""

import logging
from collections.abc import Generator
from contextlib import closing
from typing import Any

from cleanplate.compute import open_device, thread_count
from cleanplate.errors import CleanplateError
from cleanplate.media.address import live_address
from cleanplate.media.files import PathLike
from cleanplate.media.open import open_recording
from cleanplate.media.recording import Frame
from cleanplate.plate.given import PlateSource
from cleanplate.subtract.live import LiveSegmenter
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.result import Result


def watch(
    source: int | PathLike,
    plate: PlateSource | None = None,
    *,
    give_up_after: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    **options: Any,
) -> Generator[Result]:
    """Segment a camera (its number or device) or a stream (its URL) from past frames alone.

    Frames that come while the caller is busy are dropped, which leaves gaps in `Result.index`. A source that
    breaks off is tried again, for ever or for `give_up_after` seconds. A recording may stand in for a camera,
    and loses no frames. `options` are the fields of `MaskOptions`.
    """
    if give_up_after is not None and not give_up_after >= 0:
        raise CleanplateError(f"give_up_after must be 0 or more seconds, not {give_up_after}")
    fps = options.pop("fps", None)
    segmenter = LiveSegmenter(plate, MaskOptions(**options), open_device(device, threads), fps)
    if (address := live_address(source)) is None:
        return _results(segmenter, _replay(str(source), threads))
    from cleanplate.media.stream import live_frames

    return _results(segmenter, live_frames(address, give_up_after, thread_count(threads)))


def _results(segmenter: LiveSegmenter, frames: Generator[Frame]) -> Generator[Result]:
    with closing(frames):
        yield from map(segmenter.process, frames)


def _replay(path: str, threads: int | None) -> Generator[Frame]:
    recording = open_recording(path, threads=threads)
    yield from recording.frames()
    for note in recording.notes:
        logging.getLogger("cleanplate").warning("Note: %s", note)
