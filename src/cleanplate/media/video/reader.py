"""A video, in one file or in the consecutive parts that a camera split it into."""

import math
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute.threads import ordered_map
from cleanplate.errors import CleanplateError
from cleanplate.media.ahead import read_ahead
from cleanplate.media.limits import check_frame_count
from cleanplate.media.pixels import describe
from cleanplate.media.reader import LISTED_LOSSES, DamagedError, Pick, Pictures, Reader
from cleanplate.media.recording import Metadata
from cleanplate.media.video.decoder import Decoder
from cleanplate.media.video.sampling import near_keyframes
from cleanplate.media.video.scan import VideoFile, scan

# Each of a codec's threads holds frames of its own, and more than this many gain little.
_MOST_CODEC_THREADS = 8
_SHORT_RUN = 16
_LOST = "could not be decoded and were left out"
_BLEMISHED = "are partly garbled, as may be those just after them"
_QUEUE_BYTES = 32 * 2**20


class Video(Reader):
    def __init__(self, paths: Sequence[Path], name: str) -> None:
        super().__init__(name, paths)
        self._parts = self._scan_parts()
        first = self._parts[0]
        self.shape, self.dtype = first.layout.shape, first.layout.dtype
        for part in self._parts:
            if (part.layout.shape, part.layout.dtype) != (self.shape, self.dtype):
                raise CleanplateError(
                    f"{part.path} is {describe(part.layout.shape, part.layout.dtype)}, but {first.path} is "
                    f"{describe(self.shape, self.dtype)}: they are not parts of one recording"
                )
        indices = [part.index for part in self._parts]
        self._starts = np.cumsum([0, *(len(index.times) for index in indices)]).tolist()
        self.length = self._starts[-1]
        check_frame_count(self.length, name)
        offsets = np.cumsum([0, *(index.duration for index in indices)])
        self.times = np.concatenate([index.times + at for index, at in zip(indices, offsets, strict=False)])
        self.frame_rate = first.index.rate
        if any(index.rate != self.frame_rate for index in indices):
            self.frame_rate = Fraction(self.length / offsets[-1]).limit_denominator(100_000)
        self._damage: dict[str, set[int]] = {_LOST: set(), _BLEMISHED: set()}

    def metadata(self, index: int) -> Metadata:
        return self._parts[0].layout.metadata()

    def cheapen(self, picks: list[Pick], selected: range, phase: float) -> list[Pick]:
        keyframes, anchors = [], []
        for part, start in zip(self._parts, self._starts, strict=False):
            keyframes.append(start + part.index.keyframes)
            anchors.append(start + np.unique(np.maximum.accumulate(part.index.labels).clip(0)))
        pixels = math.prod(self.shape[:2])
        return near_keyframes(
            picks, selected, phase, np.concatenate(keyframes), np.concatenate(anchors), pixels
        )

    def read(self, indices: Sequence[int], threads: int) -> Pictures:
        wanted = (
            np.arange(indices.start, indices.stop, indices.step)
            if isinstance(indices, range)
            else np.array(indices)
        )
        by_part = np.split(wanted, np.searchsorted(wanted, self._starts[1:-1]))
        for part, start, frames in zip(self._parts, self._starts, by_part, strict=False):
            if len(frames):
                yield from self._read_part(part, start, frames - start, threads)

    def _scan_parts(self) -> list[VideoFile]:
        parts, errors = [], []
        for path in self.paths:
            try:
                parts.append(scan(path))
                self.notes += parts[-1].notes
            except DamagedError as error:
                errors.append(error)
                self.note(f"{error}; it was left out, and takes up no frame numbers and no time")
        if not parts:
            raise errors[0]
        return parts

    def _read_part(self, part: VideoFile, start: int, wanted: Array, threads: int) -> Pictures:
        # A run is decoded without a seek, and shares no packet with another.
        decoded_to = np.maximum.accumulate(part.index.last_packets[wanted])
        runs = np.split(wanted, 1 + np.flatnonzero(part.index.entry(wanted[1:]) > decoded_to[:-1] + 1))
        decoders: list[Decoder] = []
        if threads > 1 and len(runs) >= threads and max(map(len, runs)) <= _SHORT_RUN:
            pictures = _side_by_side(part, runs, self.affordable(threads, _SHORT_RUN // 4), decoders)
        else:
            pictures = _in_turn(part, runs, self.affordable(min(threads, _MOST_CODEC_THREADS)), decoders)
            if threads > 1:
                pictures = read_ahead(pictures, min(max(_QUEUE_BYTES // self.frame_bytes, 2), 16))
        done, lost = 0, []
        try:
            with closing(pictures):
                for frame, image in pictures:
                    if frame != wanted[done]:
                        skipped = wanted[done : wanted.searchsorted(frame)]
                        lost += skipped.tolist()
                        done += len(skipped)
                    done += 1
                    yield start + frame, image
            lost += wanted[done:].tolist()
        finally:
            self._note_damage(_LOST, [start + frame for frame in lost])
            for decoder in decoders:
                decoder.close()
                self._note_damage(_BLEMISHED, [start + frame for frame in decoder.blemished])
                if decoder.resized:
                    self.note(f"{part.path} changes size midway: all its frames were scaled to the first's")

    def _note_damage(self, fate: str, frames: list[int]) -> None:
        if not frames:
            return
        known = self._damage[fate]
        known.update(frames)
        listed = ", ".join(map(str, sorted(known)[:LISTED_LOSSES])) + ", ..." * (len(known) > LISTED_LOSSES)
        self.note(f"{self.name} is damaged: {len(known)} of its frames {fate} ({listed})", fate)


def _in_turn(part: VideoFile, runs: list[Array], threads: int, opened: list[Decoder]) -> Pictures:
    opened.append(Decoder(part, threads))
    for run in runs:
        yield from opened[0].read(run)


def _side_by_side(part: VideoFile, runs: list[Array], threads: int, opened: list[Decoder]) -> Pictures:
    idle: list[Decoder] = []

    def read(run: Array) -> list[tuple[int, Array]]:
        try:
            decoder = idle.pop()
        except IndexError:
            opened.append(decoder := Decoder(part, 1))
        pictures = list(decoder.read(run))
        idle.append(decoder)
        return pictures

    with closing(ordered_map(read, runs, threads)) as batches:
        for batch in batches:
            yield from batch
