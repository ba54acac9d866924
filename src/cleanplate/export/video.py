"""Video files that keep the timing, colours and pixel aspect of their source."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cleanplate.export.writer import Footage
from cleanplate.media import colour as colours
from cleanplate.media.colour import CodePoints
from cleanplate.media.marks import MARK
from cleanplate.media.recording import Frame, Recording

if TYPE_CHECKING:
    import av

_UNTIMED_RATE = Fraction(25)
_TICKS_PER_SECOND = 60_000
_LONGEST_PAUSE = 601  # Seconds. A video whose next frame is over ten minutes away does not play.
# From FFmpeg's pixfmt.h.
BT709_MATRIX, LIMITED_RANGE, FULL_RANGE = 1, 1, 2


class Encoding(NamedTuple):
    container: str
    codec: str
    pixels: str
    options: dict[str, str]


class Clock(NamedTuple):
    """When frames are shown."""

    rate: Fraction
    """Mean frames a second of the output."""
    step: int
    """Source frames from one output frame to the next."""
    true_times: bool

    @property
    def ticks_per_frame(self) -> int:
        """A whole number, so that a constant rate stays exactly constant."""
        return math.ceil(_TICKS_PER_SECOND / self.rate / self.rate.denominator) * self.rate.denominator

    @property
    def time_base(self) -> Fraction:
        return 1 / (self.rate * self.ticks_per_frame)

    def tick(self, frame: Frame) -> int:
        if self.true_times and frame.time is not None:
            return round(frame.time / self.time_base)
        return frame.index * self.ticks_per_frame // self.step


class Stream(NamedTuple):
    size: tuple[int, ...]
    """(height, width)."""
    clock: Clock
    pixel_aspect: Fraction
    threads: int
    colour: CodePoints = colours.BT709
    profile: bytes | None = None
    """The frames' profile, if a video's tags cannot state it, so that their colours must be converted."""
    mark: str = MARK


def stream_like(footage: Footage) -> Stream:
    recording = footage.whole
    metadata, clock = recording.metadata(), _source_clock(recording)
    colour, profile = (
        metadata.code_points or colours.BT709,
        None if metadata.code_points else metadata.icc_profile,
    )
    return Stream(recording.shape[:2], clock, metadata.pixel_aspect, footage.encoder_threads, colour, profile)


def timing_notes(recording: Recording) -> list[str]:
    if not recording.frame_rate or _source_clock(recording).true_times:
        return []
    return [
        f"No video that plays could keep the intervals of {recording.name}, "
        f"so it was written at {_UNTIMED_RATE} frames a second."
    ]


def _source_clock(recording: Recording) -> Clock:
    step, times = recording.indices.step, recording.times
    rate = (recording.frame_rate or 0) / Fraction(step)
    if times is None or not rate or np.diff(times).max(initial=float(1 / rate)) > _LONGEST_PAUSE:
        return Clock(_UNTIMED_RATE, step, true_times=False)
    # A measured rate can be a fraction too long for a container's fields.
    short = rate.limit_denominator(1001) if rate >= 1 else 1 / (1 / rate).limit_denominator(1001)
    return Clock(short, step, true_times=True)


def to_yuv(picture: av.VideoFrame, encoding: Encoding, colour: CodePoints = colours.BT709) -> av.VideoFrame:
    """With the matrix that goes with the primaries. Left to itself, PyAV would take BT.601."""
    matrix = "BT2020" if colour.primaries == colours.BT2020_PRIMARIES else "ITU709"
    return picture.reformat(
        format=encoding.pixels, dst_colorspace=matrix, dst_color_range=LIMITED_RANGE, threads=1
    )


@contextmanager
def open_container(path: Path, format: str, **options: str) -> Iterator[av.container.OutputContainer]:
    import av

    container = av.open(path, "w", format=format, container_options=options)
    try:
        yield container
        container.close()
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error  # Whoever knows the output's name reports it.
    finally:
        with suppress(av.FFmpegError):  # Closing writes, and would hide the first error behind its own.
            container.close()


@contextmanager
def video_file(
    path: Path, encoding: Encoding, layout: Stream, *, rebase: bool = True
) -> Iterator[Callable[[tuple[int, av.VideoFrame]], None]]:
    """A function that appends (tick, picture). With `rebase`, the first picture is at time zero."""
    clock = layout.clock
    with open_container(path, encoding.container) as container:
        stream: Any = container.add_stream(encoding.codec, clock.rate, options=encoding.options)
        codec = stream.cctx
        codec.height, codec.width = layout.size
        codec.pix_fmt = encoding.pixels
        codec.time_base = stream.time_base = clock.time_base
        codec.sample_aspect_ratio = layout.pixel_aspect
        codec.thread_count, codec.thread_type = layout.threads, "AUTO"
        container.metadata["comment"] = stream.metadata["handler_name"] = layout.mark
        origin: int | None = None if rebase else 0
        last = -1

        def mux(packets: list[av.Packet[Any]]) -> None:
            for packet in packets:
                packet.duration = clock.ticks_per_frame  # Or players drop the last frame.
                container.mux(packet)

        def append(timed: tuple[int, av.VideoFrame]) -> None:
            nonlocal origin, last
            tick, picture = timed
            origin = tick if origin is None else origin
            last = max(tick - origin, last + 1)  # Photos can share a time, but frames cannot.
            picture.pts, picture.time_base = last, clock.time_base
            if encoding.pixels != "gray":
                picture.color_primaries, picture.color_trc = layout.colour  # ProRes takes them from here.
            if not codec.is_open:
                codec.color_range = FULL_RANGE if encoding.pixels == "gray" else LIMITED_RANGE
                codec.colorspace = picture.colorspace
                codec.color_primaries, codec.color_trc = picture.color_primaries, picture.color_trc
            mux(stream.encode(picture))

        yield append
        mux(stream.encode())
