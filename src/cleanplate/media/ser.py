"""SER, the uncompressed video of astronomical and machine-vision cameras.

FFmpeg reads it too, but not its times, and it believes a byte order that the header often has wrong.
"""

import math
import struct
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.files import check_file
from cleanplate.media.limits import check_frame_count, check_frame_size
from cleanplate.media.reader import DamagedError, IndependentFrames, Pictures

_HEADER = struct.Struct("<14s4xi4x4i136x")
_MONO, _RGB, _BGR = 0, 100, 101
_MOSAICS = {8: "rggb", 9: "grbg", 10: "gbrg", 11: "bggr"}
_TICKS_PER_SECOND = 10_000_000
_USUAL_RATE = 25
_FRAMES_FOR_BYTE_ORDER = 5


class _Form(NamedTuple):
    colour: int
    shape: tuple[int, ...]
    """As stored."""
    sample_bytes: int


class _Part(NamedTuple):
    path: Path
    form: _Form
    length: int
    ticks: Array | None


class Ser(IndependentFrames):
    def __init__(self, paths: Sequence[Path], name: str) -> None:
        super().__init__(name, paths)
        self._parts = [self._inspect(path) for path in paths]
        self._form = self._parts[0].form
        for part in self._parts:
            if part.form != self._form:
                raise CleanplateError(f"{part.path} and {paths[0]} differ in size or type of frame")
        self._starts = np.cumsum([0, *(part.length for part in self._parts)])
        self.length = int(self._starts[-1])
        check_frame_count(self.length, name)
        self.shape = self._form.shape[:2] if self._form.colour == _MONO else (*self._form.shape[:2], 3)
        self.dtype = np.dtype(f"u{self._form.sample_bytes}")
        self._stored_type = self._find_byte_order()
        self._settle_times()

    def read(self, indices: Sequence[int], threads: int) -> Pictures:
        return self.read_with(self._load, indices, threads)

    def _inspect(self, path: Path) -> _Part:
        check_file(path)
        with path.open("rb") as file:
            _, colour, width, height, bits, promised = _HEADER.unpack(
                file.read(_HEADER.size).ljust(_HEADER.size)
            )
            if not 0 < bits <= 16:
                raise DamagedError(f"{path} is not a SER video, or its header is damaged")
            if colour not in (_MONO, _RGB, _BGR, *_MOSAICS):
                raise CleanplateError(f"{path} has a colour filter, number {colour}, that cannot be read")
            check_frame_size(width, height, path)
            form = _Form(colour, (height, width, 3)[: 3 if colour in (_RGB, _BGR) else 2], 1 + (bits > 8))
            size = math.prod(form.shape) * form.sample_bytes
            held = (path.stat().st_size - _HEADER.size) // size
            if not held:
                raise DamagedError(f"{path} is cut off before the end of its first frame")
            if held < promised:
                self.note(f"{path} is cut off: it holds {held} of its {promised} frames")
            # A recorder that crashed has not filled in the count.
            if not 0 < promised <= held:
                return _Part(path, form, held, None)
            file.seek(_HEADER.size + promised * size)
            ticks = np.fromfile(file, "<i8", promised)
            return _Part(path, form, promised, ticks if len(ticks) == promised else None)

    def _settle_times(self) -> None:
        known = [part.ticks for part in self._parts if part.ticks is not None]
        if len(known) == len(self._parts):
            steps = np.diff(np.concatenate(known)) / _TICKS_PER_SECOND
            if (steps > 0).sum() > (steps < 0).sum():
                if not (steps > 0).all():
                    self.note(f"the clock in {self.name} stands still or jumps back: it was evened out there")
                return self.set_moments(_rising(steps))
        self.times, self.frame_rate = np.arange(self.length) / _USUAL_RATE, Fraction(_USUAL_RATE)
        self.note(f"{self.name} has no timestamps: its times assume {_USUAL_RATE} frames a second")

    def _find_byte_order(self) -> np.dtype[Any]:
        """Programs disagree on what the header's flag means. In the wrong order, a picture is rough."""
        little, big = self.dtype.newbyteorder("<"), self.dtype.newbyteorder(">")
        spread = np.linspace(0, self.length - 1, _FRAMES_FOR_BYTE_ORDER).astype(int)
        rows = np.concatenate([self._stored(index, little)[::16] for index in np.unique(spread)])

        def roughness(order: np.dtype[Any]) -> float:
            values = rows.view(order).astype(np.float32)
            return float(np.abs(values[:, 2:] - values[:, :-2]).sum())  # Two apart are of one colour.

        # Eight bits in one byte of the two are smooth either way, and are taken as nearly all files are.
        # So is noise, which is rough either way.
        has_idle_byte = not np.ptp(rows & 0xFF)
        return big if not has_idle_byte and 2 * roughness(big) < roughness(little) else little

    def _stored(self, index: int, dtype: np.dtype[Any]) -> Array:
        part = int(np.searchsorted(self._starts, index, "right")) - 1
        path, count = self._parts[part].path, math.prod(self._form.shape)
        offset = _HEADER.size + int(index - self._starts[part]) * count * dtype.itemsize
        values = np.fromfile(path, dtype, count, offset=offset)
        if len(values) < count:
            raise DamagedError(f"frame {index}, in {path}, is cut off")
        return values.reshape(self._form.shape)

    def _load(self, index: int) -> Array:
        image, colour = (
            self._stored(index, self._stored_type).astype(self.dtype, copy=False),
            self._form.colour,
        )
        if colour in _MOSAICS:
            return _demosaic(image, _MOSAICS[colour])
        return np.ascontiguousarray(image[..., ::-1]) if colour == _BGR else image


def _rising(steps: Array) -> Array:
    """Times from a PC's clock, which may be coarser than the frames, be set back, or be missing for one."""
    # A wild time is a fall with a leap before or after it.
    wild = np.convolve(steps < 0, [1, 1, 1])[1:-1] > 0
    usual = np.median(steps[steps > 0])
    moments = np.append(0, np.cumsum(np.where(wild, usual, steps))).round(7)
    ticks, firsts = np.unique(moments, return_index=True)
    ticks, firsts = np.append(ticks, ticks[-1] + usual), np.append(firsts, len(moments))
    return np.asarray(np.interp(range(len(moments)), firsts, ticks))


def _demosaic(mosaic: Array, pattern: str) -> Array:
    import av

    height, width = mosaic.shape
    whole_tiles = np.pad(mosaic, ((0, height % 2), (0, width % 2)), "reflect")
    depth, rgb = ("8", "rgb24") if mosaic.dtype == np.uint8 else ("16le", "rgb48le")
    frame = av.VideoFrame.from_ndarray(whole_tiles, f"bayer_{pattern}{depth}")
    return np.array(frame.to_ndarray(format=rgb, threads=1)[:height, :width], order="C")
