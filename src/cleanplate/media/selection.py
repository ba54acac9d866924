"""A `Recording`: any reader, narrowed to a range of its frames."""

import math
import numbers
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import pairwise

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.reader import Pick, Reader
from cleanplate.media.recording import Frame, Metadata, Recording, Sample

type Position = int | float | str
"""A frame of the source (120, "120") or a time in it (12.5, "12.5s", "1:30", "1:02:03.5")."""

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?")
# Matroska stores times in whole milliseconds.
_TIME_TOLERANCE = 0.00051
# Fewer frames, or frames further apart, are separate photos: the next one says nothing of motion.
_SHORTEST_FILM = 16
_LONGEST_MOMENT = 1.5


class Selection(Recording):
    def __init__(self, reader: Reader, indices: range, fps: float | None, threads: int) -> None:
        self.reader, self.fps, self.threads = reader, fps, threads
        self.name, self.paths, self.notes = reader.name, reader.paths, reader.notes
        self.shape, self.dtype = reader.shape, reader.dtype
        self.indices, self.count = indices, len(indices)
        self.frame_rate = reader.frame_rate if fps is None else Fraction(fps).limit_denominator(1_000_000)
        self.photos = reader.photos and fps is None

    @property
    def times(self) -> Array | None:  # type: ignore[override]
        chosen = np.arange(self.indices.start, self.indices.stop, self.indices.step)
        if self.fps is not None:
            return chosen / self.fps
        return None if self.reader.times is None else self.reader.times[chosen]

    def __repr__(self) -> str:
        return f"<Recording of {self.name}: {self.count} frames of {self.shape} {self.dtype}>"

    def narrowed(self, start: Position | None, end: Position | None, every: int) -> Selection:
        """Every `every`th selected frame from `start` up to `end`, which count in the whole source."""
        if not isinstance(every, numbers.Integral) or every < 1:
            raise CleanplateError(f"every must be a whole number of at least 1, not {every}")
        first, stop = (
            default if position is None else self._selected_before(self._frame_at(position))
            for position, default in ((start, 0), (end, self.count))
        )
        if first >= stop:
            last = self._time(self.indices[-1])
            raise CleanplateError(
                f"no frames of {self.name} lie from {start or 0} to {'the end' if end is None else end}: "
                f"it has frames {self.indices[0]} to {self.indices[-1]}"
                + ("" if last is None else f", the last at {last:.2f} s")
            )
        return Selection(self.reader, self.indices[first : stop : int(every)], self.fps, self.threads)

    def frames(self) -> Generator[Frame]:
        decoded = 0
        with closing(self.reader.read(self.indices, self.threads)) as pictures:
            for index, image in pictures:
                decoded += 1
                yield self._frame(index, image)
        if not decoded:
            raise self._nothing_decodes()

    def frame(self, index: int) -> Frame:
        if not 0 <= index < self.reader.length:
            raise CleanplateError(f"{self.name} has no frame {index}: its last is {self.reader.length - 1}")
        for _, image in list(self.reader.read([index], 1)):
            return self._frame(index, image)
        raise CleanplateError(f"frame {index} of {self.name} is damaged")

    def sample(self, count: int, *, phase: float = 0.5, pairs: bool = False) -> Iterator[Sample]:
        count = min(count, self.count)
        edges = [span * self.count // count for span in range(count + 1)]
        chosen = (
            self.indices[min(low + int(phase * (high - low)), high - 1)] for low, high in pairwise(edges)
        )
        picks = [Pick(index, self._partner(index) if pairs else None) for index in chosen]
        found = False
        for sample in self._read_picks(self.reader.cheapen(picks, self.indices, phase)):
            found = True
            yield sample
        if not found:
            raise self._nothing_decodes()

    def names(self) -> list[str]:
        return [self.reader.frame_name(index) for index in self.indices]

    def metadata(self, index: int | None = None) -> Metadata:
        return self.reader.metadata(self.indices[0] if index is None else index)

    def _read_picks(self, picks: list[Pick]) -> Iterator[Sample]:
        """Decode each frame once, and keep it only until the last sample that uses it."""
        waiting = deque((pick, {index for index in pick if index is not None}) for pick in picks)
        images: dict[int, Array] = {}

        def ready(reached: float) -> Iterator[Sample]:
            while waiting and max(waiting[0][1]) <= reached:
                (index, partner), used = waiting.popleft()
                if index in images:
                    beside = None if partner is None else images.get(partner)
                    yield Sample(self._frame(index, images[index]), beside)
                for done in used.difference(*(later for _, later in waiting)):
                    images.pop(done, None)

        wanted = sorted(set().union(*(used for _, used in waiting)))
        with closing(self.reader.read(wanted, self.threads)) as pictures:
            for index, images[index] in pictures:
                yield from ready(index)
        yield from ready(math.inf)

    def _partner(self, index: int) -> int | None:
        partner = index + 1 if index < self.indices[-1] else index - 1
        times = self.reader.times
        if self.reader.length < _SHORTEST_FILM or partner < self.indices[0]:
            return None
        return None if times is not None and abs(times[partner] - times[index]) > _LONGEST_MOMENT else partner

    def _frame(self, index: int, image: Array) -> Frame:
        return Frame(index, self._time(index), self.reader.frame_name(index), image)

    def _time(self, index: int) -> float | None:
        if self.fps is not None:
            return index / self.fps
        return None if self.reader.times is None else float(self.reader.times[index])

    def _selected_before(self, index: int) -> int:
        return min(
            len(range(self.indices.start, min(index, self.indices.stop), self.indices.step)), self.count
        )

    def _frame_at(self, position: Position) -> int:
        """The first frame at or after a position."""
        value = _parse(position)
        if isinstance(value, int):
            return value
        if self.fps is not None:
            return math.ceil((value - _TIME_TOLERANCE * min(1, 100 / self.fps)) * self.fps)
        if self.reader.times is None:
            raise CleanplateError(
                f"{self.name} has no times to find {position} in: give fps, or a frame number"
            )
        tolerance = _TIME_TOLERANCE * min(1, 100 / float(self.frame_rate or 1))
        return int(np.searchsorted(np.maximum.accumulate(self.reader.times), value - tolerance))

    def _nothing_decodes(self) -> CleanplateError:
        return CleanplateError(f"{self.name} is damaged: none of the frames that were tried can be decoded")


def _parse(position: Position) -> int | float:
    """A frame number as an int, or seconds as a float."""
    if isinstance(position, str):
        if position.strip().isdecimal():
            return int(position)
        if clock := _CLOCK.fullmatch(position.strip()):
            hours, minutes, seconds = (float(part or 0) for part in clock.groups())
            return 3600 * hours + 60 * minutes + seconds
    elif 0 <= position < math.inf:
        return int(position) if isinstance(position, numbers.Integral) else float(position)
    raise CleanplateError(f"{position!r} is neither a frame number (120) nor a time (12.5s, 1:30)")
