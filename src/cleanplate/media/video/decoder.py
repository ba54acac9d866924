"""Frame-exact decoding of any stretch of one video file."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice

import av
import numpy as np
from av.video import VideoFrame, VideoStream

from cleanplate.arrays import Array
from cleanplate.media.reader import Pictures
from cleanplate.media.video.container import open_file, read_packets
from cleanplate.media.video.convert import Converter
from cleanplate.media.video.index import NO_STAMP
from cleanplate.media.video.interlace import deinterlace
from cleanplate.media.video.scan import VideoFile

# In these, a frame that is marked as no reference truly is none. In HEVC a higher layer may still use it.
_SKIPPING_CODECS = ("h264", "mpeg2video")
_NEARER_THAN_A_SEEK = 8


class Decoder:
    """For one thread. Packets get their frame's number as their pts, and the codec hands it on."""

    def __init__(self, file: VideoFile, threads: int) -> None:
        self._file, self._index, self._threads = file, file.index, threads
        self._convert = Converter(file.layout, file.path)
        self.blemished: set[int] = set()
        """Frames in which the codec painted over damage."""
        self.resized = False
        self._first: av.Packet[VideoStream] | None = None
        """The file's first packet, until the codec has seen it."""
        self._open()

    def close(self) -> None:
        self._container.close()

    def read(self, wanted: Array) -> Pictures:
        """Those of these rising frames that decode."""
        layout = self._file.layout
        if layout.interlaced:
            around = np.unique(np.clip(wanted[:, None] + (-1, 0, 1), 0, len(self._index.times) - 1))
            frames = deinterlace(self._frames(around))
        else:
            frames = self._frames(wanted)
        for frame in frames:
            if frame.pts is not None and _holds(wanted, frame.pts):
                self.resized |= (frame.width, frame.height) != (layout.width, layout.height)
                yield frame.pts, self._convert(frame)

    def _frames(self, wanted: Array) -> Iterator[VideoFrame]:
        """The quick way until a frame fails to come, then the careful way up to the next keyframe.

        The quick way is let down by keyframes that are none, and by errors in a threaded codec.
        """
        while len(wanted):
            done = 0
            for frame in self._decode(wanted, careful=False):
                if frame.pts != wanted[done]:
                    break
                done += 1
                yield frame
            else:
                if done == len(wanted):
                    return
            stop = np.searchsorted(wanted, self._index.group_end(wanted[done]))
            careful = Decoder(self._file, 1) if self._threads > 1 else self
            careful.blemished = self.blemished
            try:
                yield from careful._decode(wanted[done:stop], careful=True)
            finally:
                if careful is not self:
                    careful.close()
            wanted = wanted[stop:]

    def _decode(self, wanted: Array, *, careful: bool) -> Generator[VideoFrame]:
        """Wanted frames in rising order, each with its number as its pts."""
        index = self._index
        last = len(index.labels) - 1 if index.counted else int(index.last_packets[wanted].max())
        # With intra refresh, pictures come only some way after a keyframe.
        for back in (1, 4, 16) if careful else (0,):
            first = int(index.entry(wanted[0], back=back))
            frames = self._feed(first, last, None if careful or index.counted else wanted)
            head = list(islice(frames, 1))
            frames = chain(head, frames)
            if not first or (head and (head[0].pts or 0) <= wanted[0]):
                break
        latest = -1
        for frame in self._count(frames, first) if index.counted else frames:
            if frame.pts is not None and frame.pts > latest and _holds(wanted, frame.pts):
                latest = frame.pts
                if frame.is_corrupt:
                    self.blemished.add(latest)
                yield frame
            if index.counted and (frame.pts or 0) >= wanted[-1]:
                return

    def _feed(self, first: int, last: int, wanted: Array | None) -> Iterator[VideoFrame]:
        """Decode packets `first` to `last`. Given `wanted`, skip other frames that nothing depends on."""
        self._go_to(first)
        codec = self._stream.cctx
        if first:
            self._prime()
        self._first = None
        codec.flush_buffers()
        skipping = wanted if codec.name in _SKIPPING_CODECS else None
        while self._position <= last and (packet := self._take()) is not None:
            label = int(self._index.labels[self._position - 1])
            packet.pts, packet.dts = label, None
            codec.skip_frame = "DEFAULT" if skipping is None or _holds(skipping, label) else "NONREF"
            yield from self._send(packet)
        yield from self._send(None)

    def _send(self, packet: av.Packet[VideoStream] | None) -> list[VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            return []

    def _count(self, frames: Iterator[VideoFrame], first: int) -> Iterator[VideoFrame]:
        """Number frames as they come out. The count is set right wherever a keyframe's group begins."""
        keyframes = self._index.keyframes
        number = max(int(self._index.labels[first]), 0)
        for frame in frames:
            keyframe = keyframes[max(int(keyframes.searchsorted(frame.pts or 0, "right")) - 1, 0)]
            frame.pts = number = max(number, int(keyframe))
            number += 1
            yield frame

    def _open(self) -> None:
        self._container, self._stream = open_file(self._file.path)
        codec = self._stream.cctx
        codec.thread_type, codec.thread_count = "AUTO", self._threads
        self._packets = read_packets(self._container, self._stream)
        self._position = 0
        self._held = next(self._packets, None)
        self._first = self._held

    def _prime(self) -> None:
        """Only the first packet holds a palette, or the encoder's version, whose bugs the codec mimics."""
        first = self._first
        if first is not None and (first.has_sidedata("palette") or not self._stream.cctx.codec.intra_only):
            self._send(first)
            self._send(None)

    def _take(self) -> av.Packet[VideoStream] | None:
        packet, self._held = self._held or next(self._packets, None), None
        self._position += 1
        return packet

    def _go_to(self, target: int) -> None:
        """Make this packet the next one: by a seek if that can be verified, or else by counting packets."""
        if not 0 <= target - self._position <= _NEARER_THAN_A_SEEK:
            tried = self._index.seekable and target > 0
            if tried and self._seek(target):
                return
            if tried or target < self._position:
                self.close()
                self._open()
        while self._position < target:
            self._take()

    def _seek(self, target: int) -> bool:
        """Containers seek by pts, by dts or only roughly, so aim earlier until the packet turns up."""
        index = self._index
        pts, dts, size = index.stamps[target].tolist()
        group = int(np.searchsorted(index.key_packets, target))
        for back in (0, 1, 4):
            start = int(index.key_packets[max(group - back, 0)])
            stamps = [stamp for stamp in index.stamps[start, :2].tolist() if stamp != NO_STAMP]
            with suppress(av.FFmpegError, IndexError):
                self._container.seek(stamps[0], stream=self._stream)
                self._packets = read_packets(self._container, self._stream)
                reach = target - int(index.key_packets[max(group - back - 2, 0)]) + _NEARER_THAN_A_SEEK
                for packet in islice(self._packets, reach):
                    if packet.size == size and (packet.pts == pts or (index.counted and packet.dts == dts)):
                        self._held, self._position = packet, target
                        return True
                    if packet.is_keyframe and pts != NO_STAMP and (packet.pts or 0) > pts:
                        break
        return False


def _holds(rising: Array, value: int) -> bool:
    place = rising.searchsorted(value)
    return bool(place < len(rising) and rising[place] == value)
