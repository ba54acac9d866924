"""A bounded sample of a live camera's past, and the background that it gives."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel, open_device
from cleanplate.imaging.colour import f32
from cleanplate.imaging.grid import channel_indices, flat_rows, reduce_frames
from cleanplate.imaging.levels import AS_STORED, Levels, value_range, working_levels
from cleanplate.imaging.regions import dilate, pool
from cleanplate.imaging.thumbnails import Thumbnails, make_thumbnails, working_factor
from cleanplate.plate.background import Background, learn_background
from cleanplate.plate.estimate.composite import plate_from_frames
from cleanplate.plate.estimate.hints import Mark
from cleanplate.plate.outlines import find_disputes

_CAPACITY = 32
_ALIKE = 12  # Levels within which a picture shows the plate, and can lend it detail.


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


class Refresh(NamedTuple):
    old: Background
    known: Array | None
    """(3, h, w) in stored values: what has been the background so far, if that can be trusted."""
    past: list[Array]
    latest: Array
    mask: Array
    """The latest frame's."""


def first_background(device: Device, image: Array) -> Background:
    samples = make_thumbnails(device, device.stack([image]), [0], working_levels([image]))
    return learn_background(device, image, samples)


def refreshed_background(refresh: Refresh) -> Background:
    """A new one, with the camera position of the latest frame.

    What is known joins the sample, and is kept behind subjects that have arrived, however long ago.
    """
    old, known, past, latest, mask = refresh
    cpu, levels = open_device("cpu", 1), working_levels(past)
    pictures, frames, marks = reduce_frames(cpu, cpu.stack(past), 1, levels), past, []
    if known is not None:
        before = _as_frame(known[: pictures.shape[1]], latest.dtype)
        plate = reduce_frames(cpu, cpu.stack([before]), 1, levels)[0]
        hidden = _arrivals(cpu, pool(mask, old.factor), plate, pictures[-1:])
        frames, marks = [before, before, *past], [Mark(0, hidden, keep=True)] if hidden.any() else []
    image, found = plate_from_frames(cpu, frames, levels, reference=len(frames) - 1, marks=marks)
    if image.shape != latest.shape:
        image = _with_detail(cpu, image, (old.image, latest), levels)
    registration = found.registration.of(slice(len(frames) - len(past), None))
    samples = Thumbnails(tuple(range(len(past))), pictures, levels)
    background = learn_background(cpu, image, samples, registration)
    return replace(background, jumps=False, has_parallax=False)  # A live frame has no time for those.


def _arrivals(cpu: Device, mask: Array, plate: Array, latest: Array) -> Array:
    """The regions of a mask whose outline is the latest frame's. A ghost's is the plate's."""
    found = find_disputes(cpu, latest, plate, mask[None])
    return dilate(found.painted(found.reversed().margins() > 0)[0], 2)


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
