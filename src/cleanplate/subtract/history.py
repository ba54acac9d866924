"""A bounded sample of a live camera's past, and the background that it gives."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel, open_device
from cleanplate.imaging.grid import channel_indices, flat_rows, reduce_frames
from cleanplate.imaging.levels import Levels, measure_levels
from cleanplate.imaging.regions import dilate, pool
from cleanplate.imaging.runs import find_regions
from cleanplate.imaging.thumbnails import Thumbnails, make_thumbnails, working_factor
from cleanplate.plate.auto import plate_from_frames
from cleanplate.plate.hints import Mark
from cleanplate.plate.shots import AS_STORED
from cleanplate.register.warp import value_range
from cleanplate.subtract.colour import f32
from cleanplate.subtract.model import Model, learn_model

_CAPACITY = 32
_ALIKE = 12  # Levels within which a picture shows the plate, and can lend it detail.
_CLEARLY = 1.5  # A frame's noise alone makes its edges a little stronger than a plate's.


class Background(NamedTuple):
    image: Array
    model: Model


class History:
    """Frames on the working grid, spread evenly over the last `span` seconds or more."""

    def __init__(self, span: float) -> None:
        self.seen, self.span, self._stride = 0, span, 1
        self._kept: list[tuple[float, Array]] = []

    def add(self, device: Device, image: Array, time: float) -> None:
        if self.seen % self._stride == 0:
            self._kept.append((time, _shrink(device, image)))
            if len(self._kept) > _CAPACITY and time - self._kept[1][0] >= self.span:
                del self._kept[0]
            elif len(self._kept) > _CAPACITY:
                self._kept, self._stride = self._kept[::-2][::-1], 2 * self._stride
        self.seen += 1

    def including(self, device: Device, latest: Array) -> list[Array]:
        """The sample, ending with the frame that was added last."""
        frames = [frame for _, frame in self._kept]
        return [*frames, _shrink(device, latest)] if (self.seen - 1) % self._stride else frames


def first_background(device: Device, image: Array) -> Background:
    samples = make_thumbnails(device, device.stack([image]), [0], measure_levels([image]))
    return Background(image, learn_model(device, image, samples))


def refreshed_background(
    old: Background, known: Array | None, past: list[Array], latest: Array, mask: Array
) -> Background:
    """A new plate, with the camera position of the latest frame.

    `known`, (3, h, w) in stored values, is what has been the background so far. It joins the
    sample, and is kept behind the subjects in the latest `mask`, however long they have stood there.
    """
    cpu, levels = open_device("cpu", 1), measure_levels(past)
    frames, marks = past, []
    if known is not None:
        before = _as_frame(known[: 1 if latest.ndim == 2 else 3], latest.dtype)
        hidden = _arrivals(pool(mask, old.model.factor), before, past[-1])
        frames, marks = [before, before, *past], [Mark(0, hidden, keep=True)] if hidden.any() else []
    image, _ = plate_from_frames(cpu, frames, levels, reference=len(frames) - 1, marks=marks)
    if image.shape != latest.shape:
        image = _with_detail(cpu, image, (old.image, latest), levels)
    samples = Thumbnails(tuple(range(len(past))), reduce_frames(cpu, cpu.stack(past), 1, levels), levels)
    return Background(image, learn_model(cpu, image, samples))


def _arrivals(mask: Array, before: Array, now: Array) -> Array:
    """The regions of a mask whose outline is in the new picture. A ghost's is in the old one."""
    regions, outline = find_regions(mask), dilate(~mask, 1)
    old, new = (regions.sums(outline * _edges(picture)) for picture in (before, now))
    arrived = np.zeros_like(mask)
    regions.paint(arrived, new > _CLEARLY * old, True)
    return dilate(arrived, 2)


def _edges(picture: Array) -> Array:
    p = np.pad(np.atleast_3d(picture).astype(f32), ((1, 1), (1, 1), (0, 0)), "edge")
    return np.asarray((np.abs(p[2:, 1:-1] - p[:-2, 1:-1]) + np.abs(p[1:-1, 2:] - p[1:-1, :-2])).sum(axis=2))


def _shrink(device: Device, image: Array) -> Array:
    planes = reduce_frames(device, device.stack([image]), working_factor(*image.shape[:2]), AS_STORED)
    return _as_frame(device.get(planes)[0], image.dtype)


def _as_frame(planes: Array, dtype: np.dtype[np.generic]) -> Array:
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, 2)
    return np.array(
        (values.round() if dtype.kind == "u" else values).clip(*value_range(dtype)), dtype, order="C"
    )


def _with_detail(cpu: Device, small: Array, sources: tuple[Array, Array], levels: Levels) -> Array:
    """A full-size plate: the small one, plus the detail within each cell of the sources that show it."""
    pictures, factor = cpu.stack(sources), working_factor(*sources[0].shape[:2])
    means = reduce_frames(cpu, pictures, factor, AS_STORED)
    plate = reduce_frames(cpu, cpu.stack([small]), 1, AS_STORED)
    shows = np.abs(means - plate).max(axis=1) * levels.gain < _ALIKE
    weights = shows.astype(f32) / np.maximum(shows.sum(axis=0, dtype=f32), 1)
    base = plate[0] - (means * weights[:, None]).sum(axis=0) + f32(0.5 * (small.dtype.kind == "u"))
    out, limits = np.empty_like(pictures[:1]), tuple(map(f32, value_range(small.dtype)))
    cells = channel_indices(pictures), factor, base, weights
    cpu.run(_blend, out.shape[:3], flat_rows(pictures), *cells, limits, flat_rows(out))
    return np.asarray(out[0])


@kernel
def _blend(
    _: int,
    y: int,
    xs: Columns,
    pictures: DeviceArray,
    channels: tuple[int, ...],
    factor: int,
    base: DeviceArray,
    weights: DeviceArray,
    limits: tuple[float, float],
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        row, column = y // factor, np.uint32(x) // np.uint32(factor)
        for c in range(len(channels)):
            at, value = x * len(channels) + c, base[c, row, column]
            for k in range(2):
                value += weights[k, row, column] * f32(pictures[k, y, at])
            out[0, y, at] = min(max(value, limits[0]), limits[1])
