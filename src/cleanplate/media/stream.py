"""Frames from a camera or a stream, received on a thread so that a slow caller never holds the source up."""

import logging
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from threading import Condition, Event, Thread
from time import monotonic
from typing import NamedTuple

import av
from av.container import InputContainer
from av.format import Flags
from av.video import VideoFrame, VideoStream

from cleanplate.compute.threads import WAKE_SECONDS
from cleanplate.errors import CleanplateError
from cleanplate.media.address import Address
from cleanplate.media.reader import DamagedError
from cleanplate.media.recording import Frame
from cleanplate.media.video.container import main_stream
from cleanplate.media.video.convert import Converter, Layout, layout_of
from cleanplate.media.video.interlace import deinterlace

# All in seconds. Networks deliver in bursts, so a frame may wait a little before it counts as late.
_LONGEST_WAIT = 0.25
_SILENCE = 10.0
_LONGEST_KEYFRAME_GAP = 30.0
_FIRST_RETRY, _LONGEST_RETRY = 0.2, 5.0
_LONGEST_STEP = 10.0
_ASK_AGAIN = 0.002

_MOST_WAITING = 16
_PIXELS_A_THREAD = 2_500_000
# These deliver whole segments at once, and those make up their timestamps.
_SEGMENTED, _UNSTAMPED = ("hls", "dash"), ("mpjpeg", "jpeg_pipe")

_log = logging.getLogger("cleanplate")


class _Silence(Exception):
    """Nothing has come for too long."""


class _Arrival(NamedTuple):
    number: int
    time: float
    received: float
    frame: VideoFrame
    layout: Layout


def live_frames(address: Address, give_up_after: float | None = None, threads: int = 1) -> Generator[Frame]:
    """Frames as they come, with the size of the first. Dropped ones leave gaps in the indices."""
    receiver = _Receiver(address, math.inf if give_up_after is None else give_up_after, threads)
    receiver.start()
    try:
        convert = None
        while (arrival := receiver.take()) is not None:
            convert = convert or Converter(arrival.layout, address.name)
            yield Frame(arrival.number, arrival.time, f"{arrival.number:06d}", convert(arrival.frame))
    finally:
        receiver.stopping.set()
        # FFmpeg cannot be interrupted in a silent connection. The thread then ends when that times out.
        receiver.join(1)


class _Receiver(Thread):
    def __init__(self, address: Address, give_up_after: float, threads: int) -> None:
        super().__init__(name=f"cleanplate {address.name}", daemon=True)
        self._address, self._give_up_after, self._threads = address, give_up_after, threads
        self.stopping = Event()
        self._changed = Condition()
        self._waiting: deque[_Arrival] = deque(maxlen=_MOST_WAITING)
        self._latest: _Arrival | None = None
        self._ended = False
        self._failure: Exception | None = None

    def take(self) -> _Arrival | None:
        """The oldest frame that is not late, or else the newest. None when the source has ended."""
        with self._changed:
            while not self._waiting and not self._ended:
                self._changed.wait(WAKE_SECONDS)
            while len(self._waiting) > 1 and self._waiting[0].received < monotonic() - _LONGEST_WAIT:
                self._waiting.popleft()
            if self._waiting:
                return self._waiting.popleft()
        if self._failure is not None:
            raise self._failure
        return None

    def run(self) -> None:
        try:
            self._stay_connected()
        except Exception as error:
            self._failure = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def _stay_connected(self) -> None:
        name, pause, broke = self._address.name, _FIRST_RETRY, 0.0
        while True:
            before = self._latest
            cause = self._connect()
            if cause is None or self.stopping.is_set():
                return
            if self._latest is None:
                raise CleanplateError(f"{name} cannot be read: {cause}")
            if self._latest is not before:
                pause, broke = _FIRST_RETRY, monotonic()
                if self._give_up_after:
                    _log.warning("%s broke off (%s); reconnecting", name, cause)
            left = broke + self._give_up_after - monotonic()
            if left <= 0:
                raise CleanplateError(
                    f"{name} broke off, and was not back within {self._give_up_after:g} s: {cause}"
                )
            if self.stopping.wait(min(pause, left)):
                return
            pause = min(2 * pause, _LONGEST_RETRY)

    def _connect(self) -> str | None:
        """Receive until the connection ends, and say why it did; None if there is nothing more to come.

        FFmpeg's exceptions and log lines hold the URL, so none of them leaves here.
        """
        address = self._address
        try:
            with (
                av.logging.Capture() as log_lines,
                av.open(
                    address.target,
                    format=address.format,
                    container_options=address.options,
                    timeout=_SILENCE,
                ) as container,
            ):
                assert isinstance(container, InputContainer)
                is_recording = bool(
                    container.duration and (container.size or container.format.name in _SEGMENTED)
                )
                for arrival in self._arrivals(container, is_recording):
                    log_lines.clear()
                    with self._changed:
                        self._waiting.append(arrival)
                        self._changed.notify()
        except av.ExitError, _Silence:
            return f"nothing came for {_SILENCE:g} s"
        except av.ProtocolNotFoundError:
            scheme = address.name.partition(":")[0]
            return f"PyAV's FFmpeg was built without {scheme}; relay the stream as udp:// or rtsp://"
        except av.FFmpegError as error:
            return str(error.strerror)
        except DamagedError:
            return "it holds no video that can be decoded"
        return None if is_recording else "the stream ended"

    def _arrivals(self, container: InputContainer, is_recording: bool) -> Iterator[_Arrival]:
        stream = main_stream(container, self._address.name)
        # Each further thread delays every frame by one more, so only large pictures get them.
        codec = stream.cctx
        pixels = codec.width * codec.height
        codec.thread_type, codec.thread_count = "AUTO", min(self._threads, 1 + pixels // _PIXELS_A_THREAD)
        frames = self._decoded(container, stream)
        if (first := next(frames, None)) is None:
            raise DamagedError
        layout = layout_of(first, stream, self._address.name)
        frames = chain([first], frames)
        kind = container.format
        stamped = kind.name not in _UNSTAMPED and Flags.no_timestamps not in Flags(kind.flags)
        previous, due = math.nan, monotonic()
        if self._latest is not None:
            _log.info("%s is back", self._address.name)
        for frame in deinterlace(frames) if layout.interlaced else frames:
            stamp = float(frame.pts * stream.time_base) if stamped and frame.pts is not None else math.nan
            step, previous = stamp - previous, stamp
            is_sound = 0 < step < _LONGEST_STEP
            if is_sound and (is_recording or kind.name in _SEGMENTED):
                due += step
                self.stopping.wait(due - monotonic())
            now, number, time = monotonic(), 0, 0.0
            if (latest := self._latest) is not None:
                # Across a break or a jump of the source's clock, time goes on by this machine's.
                number, time = latest.number + 1, latest.time + (step if is_sound else now - latest.received)
            self._latest = _Arrival(number, time, now, frame, layout)
            yield self._latest

    def _decoded(self, container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
        patience = monotonic() + _LONGEST_KEYFRAME_GAP
        for packet in self._packets(container, stream):
            if self.stopping.is_set() or monotonic() > patience:
                return
            # A damaged packet costs a frame, not the connection.
            with suppress(av.FFmpegError):
                for frame in stream.decode(packet):
                    yield frame
                    patience = monotonic() + _LONGEST_KEYFRAME_GAP

    def _packets(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[VideoStream]]:
        """A camera on macOS does not wait for its next frame, but says to try again."""
        heard = monotonic()
        while True:
            try:
                for packet in container.demux(stream):
                    yield packet
                    heard = monotonic()
                return
            except av.BlockingIOError:
                if monotonic() > heard + _SILENCE:
                    raise _Silence from None
                if self.stopping.wait(_ASK_AGAIN):
                    return
