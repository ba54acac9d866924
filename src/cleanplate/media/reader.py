"""What one kind of input must provide. Ranges, sampling and naming are built on it once, in `selection`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute.threads import ordered_map
from cleanplate.errors import CleanplateError
from cleanplate.media.recording import Metadata

Pictures = Generator[tuple[int, Array]]

LISTED_LOSSES = 8
_IN_FLIGHT_BYTES = 2**30


class DamagedError(CleanplateError):
    """One picture cannot be decoded. The rest of its recording may be fine."""


class Pick(NamedTuple):
    """A frame to sample, and the one beside it that shows motion."""

    frame: int
    partner: int | None


def mean_rate(times: Array) -> Fraction | None:
    return (len(times) - 1) / Fraction(str(times[-1])) if times[-1] else None


class Reader(ABC):
    """A whole source. It keeps no file open between calls, so threads and processes can share it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    length: int
    times: Array | None = None
    """Seconds since the first frame, if the source says."""
    frame_rate: Fraction | None = None
    photos = False

    def __init__(self, name: str, paths: Sequence[Path] = ()) -> None:
        self.name, self.paths = name, tuple(paths)
        self.notes: list[str] = []
        self._topics: dict[str, int] = {}

    @abstractmethod
    def read(self, indices: Sequence[int], threads: int) -> Pictures:
        """The frames at these rising indices. One that does not decode is left out, and noted."""

    def cheapen(self, picks: list[Pick], selected: range, phase: float) -> list[Pick]:
        """Move samples to selected frames nearby, where that saves much work."""
        return picks

    def frame_name(self, index: int) -> str:
        return f"{index:0{max(6, len(str(self.length - 1)))}d}"

    def metadata(self, index: int) -> Metadata:
        return Metadata()

    def set_moments(self, moments: Array) -> None:
        """Take the times from a clock's readings in seconds, one for each frame."""
        self.times = (moments - moments[0]).round(9)
        self.frame_rate = mean_rate(self.times)

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def affordable(self, threads: int, frames_each: int = 1) -> int:
        """Fewer threads where frames are huge, so that memory does not grow with the number of cores."""
        return max(1, min(threads, _IN_FLIGHT_BYTES // (frames_each * self.frame_bytes)))

    def note(self, text: str, topic: str | None = None) -> None:
        """Say a thing once, however many reads run into it. A later note on a topic replaces the earlier."""
        place = self._topics.setdefault(topic or text, len(self.notes))
        self.notes[place : place + 1] = [text]

    def note_ignored(self, paths: Sequence[Path], reason: str) -> None:
        if paths:
            more = f" and {len(paths) - 1} more files" if len(paths) > 1 else ""
            self.note(f"ignored, as {reason}: {paths[0]}{more}")


class IndependentFrames(Reader):
    """A source whose frames each decode alone, and so in parallel."""

    def __init__(self, name: str, paths: Sequence[Path] = ()) -> None:
        super().__init__(name, paths)
        self._damaged: set[str] = set()

    def read_with(self, load: Callable[[int], Array], indices: Sequence[int], threads: int) -> Pictures:
        def attempt(index: int) -> Array | DamagedError:
            try:
                return load(index)
            except DamagedError as error:
                return error

        with closing(ordered_map(attempt, indices, self.affordable(threads))) as images:
            for index, image in zip(indices, images, strict=True):
                if isinstance(image, DamagedError):
                    self.note_damage(image)
                else:
                    yield index, image

    def note_damage(self, error: DamagedError) -> None:
        self._damaged.add(str(error))
        if len(self._damaged) <= LISTED_LOSSES:
            self.note(f"{error}; it was left out")
        else:
            self.note(
                f"{len(self._damaged)} frames of {self.name} in all are damaged and were left out", "losses"
            )
