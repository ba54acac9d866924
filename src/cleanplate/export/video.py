"""Video files that keep the timing and pixel aspect of their source."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cleanplate.export.writer import Footage
from cleanplate.media.recording import Frame, Recording

if TYPE_CHECKING:
    import av

_UNTIMED_RATE = Fraction(25)
_TICKS_PER_SECOND = 60_000
# From FFmpeg's pixfmt.h. Matrix, primaries and transfer share one number for BT.709.
BT709, LIMITED_RANGE, FULL_RANGE = 1, 1, 2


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


def stream_like(footage: Footage) -> Stream:
    recording = footage.recording
    aspect = recording.metadata().pixel_aspect
    return Stream(recording.shape[:2], _source_clock(recording), aspect, footage.encoder_threads)


def _source_clock(recording: Recording) -> Clock:
    step = recording.indices.step
    if not recording.frame_rate:
        return Clock(_UNTIMED_RATE, step, true_times=False)
    rate = recording.frame_rate / step
    # A measured rate can be a fraction too long for a container's fields.
    short = rate.limit_denominator(1001) if rate >= 1 else 1 / (1 / rate).limit_denominator(1001)
    return Clock(short, step, true_times=True)


def to_yuv(picture: "av.VideoFrame", encoding: Encoding) -> "av.VideoFrame":
    """With the matrix and range that `video_file` declares. Left to itself, PyAV would take BT.601."""
    return picture.reformat(
        format=encoding.pixels, dst_colorspace="ITU709", dst_color_range=LIMITED_RANGE, threads=1
    )


@contextmanager
def open_container(path: Path, format: str, **options: str) -> Iterator["av.container.OutputContainer"]:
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
) -> Iterator[Callable[[tuple[int, "av.VideoFrame"]], None]]:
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
        if encoding.pixels == "gray":
            codec.color_range = FULL_RANGE
        else:
            codec.colorspace = codec.color_primaries = codec.color_trc = BT709
            codec.color_range = LIMITED_RANGE
        origin: int | None = None if rebase else 0
        last = -1

        def mux(packets: list["av.Packet[Any]"]) -> None:
            for packet in packets:
                packet.duration = clock.ticks_per_frame  # Or players drop the last frame.
                container.mux(packet)

        def append(timed: tuple[int, "av.VideoFrame"]) -> None:
            nonlocal origin, last
            tick, picture = timed
            origin = tick if origin is None else origin
            last = max(tick - origin, last + 1)  # Photos can share a time, but frames cannot.
            picture.pts, picture.time_base = last, clock.time_base
            mux(stream.encode(picture))

        yield append
        mux(stream.encode())
