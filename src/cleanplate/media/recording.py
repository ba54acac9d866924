"""What every kind of input looks like to the rest of the library."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.colour import CodePoints


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    """Position in the whole source, from 0, whatever range was selected."""
    time: float | None
    """Seconds since the source's first frame."""
    name: str
    """File stem for this frame's outputs, unique in the recording: the still's stem, or the padded index."""
    image: Array
    """Upright, C-contiguous and writeable: (h, w) or RGB (h, w, 3), of uint8, uint16 or finite float32."""


@dataclass(frozen=True, eq=False)
class Sample:
    frame: Frame
    soon_after: Array | None
    """A frame from a moment later (for the last, earlier), to show motion, if it was asked for.

    Separate photos have none.
    """


@dataclass(frozen=True)
class Metadata:
    """What pictures and videos made from a recording carry over from it."""

    icc_profile: bytes | None = None
    exif: bytes | None = None
    """Of one photo, with the orientation reset, since frames are upright."""
    pixel_aspect: Fraction = Fraction(1)
    code_points: CodePoints | None = None
    """The profile's colour space in the terms of video, if the source gave it so."""


class Recording(ABC):
    """A video, a stack, stills or an array, narrowed to the frames that the user selected."""

    name: str
    """For messages."""
    paths: tuple[Path, ...]
    """Every file that is read."""
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    indices: range
    """The selected frames' positions in the source."""
    count: int
    """Selected frames. For a damaged video, fewer may decode."""
    frame_rate: Fraction | None
    """Mean frames a second of the source, if known."""
    times: Array | None
    """Each selected frame's `Frame.time`, if there are times."""
    photos: bool
    """Whether the times are those at which a camera took separate photos."""
    notes: list[str]
    """What was lost or assumed, in plain words. Reading adds to it."""

    @abstractmethod
    def frames(self) -> Generator[Frame]:
        """Every selected frame in order, decoded a little ahead of the caller."""

    @abstractmethod
    def frame(self, index: int) -> Frame:
        """The frame with this source index."""

    @abstractmethod
    def sample(self, count: int, *, phase: float = 0.5, pairs: bool = False) -> Iterator[Sample]:
        """Up to `count` distinct frames, in order, spread over the selection.

        The selection is cut into `count` equal spans, and a frame is taken near `phase` (0 to 1) of the
        way through each, so another phase gives other frames. `pairs` fills in `soon_after`.
        """

    @abstractmethod
    def names(self) -> list[str]:
        """The `Frame.name` of each selected frame, without decoding any."""

    def metadata(self, index: int | None = None) -> Metadata:
        """The metadata of the frame with this source index, or of the first."""
        return Metadata()
