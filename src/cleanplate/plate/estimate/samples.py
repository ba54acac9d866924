"""Sampled frames, with the small copies on which the default method decides."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.imaging.grid import reduce_frames, reduced_shape
from cleanplate.imaging.levels import AS_STORED, Levels, Tone, in_working_range
from cleanplate.imaging.thumbnails import working_factor

_COARSE_CELLS = 112 * 84
_RESERVED_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class _Batch:
    """Samples that went to the device together, so that one launch can serve them all."""

    frames: DeviceArray | None
    """None if there was no room to leave them there."""
    thumbnails: DeviceArray
    """(m, channels, rows, columns), in the frames' own units: the samples, and then any other followers."""
    followers: list[int] | None
    """For each sample, the slot of the thumbnail that shows its view a moment later."""


class StagedSample(NamedTuple):
    """A sampled frame, and its place on the device."""

    image: Array
    batch: _Batch
    slot: int


def stage_samples(device: Device, pairs: Iterable[tuple[Array, Array | None]]) -> Iterator[StagedSample]:
    """From frames, each with one from a moment later if there is one."""
    waiting = iter(pairs)
    for first in waiting:
        group = [first, *islice(waiting, device.batch_size(first[0].shape) - 1)]
        batch = _send(device, group)
        yield from (StagedSample(image, batch, slot) for slot, (image, _) in enumerate(group))


def _send(device: Device, group: list[tuple[Array, Array | None]]) -> _Batch:
    images = [image for image, _ in group]
    moments = [image if later is None else later for image, later in group]
    # In a short clip most followers are samples too, and go only once.
    others = [later for later in moments if all(later is not image for image in images)]
    slots = {id(image): slot for slot, image in enumerate(images + others)}

    frames, factor = device.stack(images), working_factor(*images[0].shape[:2])
    thumbnails = device.empty((len(images) + len(others), *reduced_shape(frames, factor)))
    reduce_frames(device, frames, factor, AS_STORED, thumbnails[: len(images)])
    if others:
        reduce_frames(device, device.stack(others), factor, AS_STORED, thumbnails[len(images) :])
    followed = any(later is not None for _, later in group)
    stays = device.free_bytes() > 8 * len(images) * images[0].nbytes + _RESERVED_BYTES
    return _Batch(
        frames if stays else None, thumbnails, [slots[id(it)] for it in moments] if followed else None
    )


def stretches(samples: Sequence[StagedSample], kinds: Array | None = None) -> Iterator[slice]:
    """The stretches of `samples` that lie side by side on the device, and are of one kind."""
    start = 0
    for k, sample in enumerate(samples):
        follows = sample.batch is samples[start].batch and sample.slot - samples[start].slot == k - start
        if not follows or (kinds is not None and kinds[k] != kinds[start]):
            yield slice(start, k)
            start = k
    yield slice(start, len(samples))


def frames_of(device: Device, stretch: Sequence[StagedSample]) -> DeviceArray:
    """(n, h, w) or (n, h, w, 3)."""
    _, batch, slot = stretch[0]
    if batch.frames is None:
        return device.stack([sample.image for sample in stretch])
    return batch.frames[slot : slot + len(stretch)]


def thumbnails_of(
    device: Device, samples: Sequence[StagedSample], levels: Levels, later: bool = False
) -> DeviceArray:
    """(n, channels, rows, columns) in the working range: of the samples, or of their followers if `later`."""
    _, channels, rows, columns = samples[0].batch.thumbnails.shape
    out = device.empty((len(samples), channels, rows, columns))
    for stretch in stretches(samples):
        batch, slots = samples[stretch.start].batch, [sample.slot for sample in samples[stretch]]
        if later and batch.followers is not None:
            slots = [batch.followers[slot] for slot in slots]
        sources = batch.thumbnails, device.put(np.array(slots))
        device.run(
            _to_working_range, (len(slots), rows, columns), *sources, levels.for_kernel(), out[stretch]
        )
    return out


def coarse_factor(thumbnails: DeviceArray) -> int:
    """Cells of a thumbnail along a side of a coarse one. A burst has small gaps between subjects to find."""
    count, _, rows, columns = thumbnails.shape
    return max(
        1, round(math.sqrt(rows * columns / _COARSE_CELLS / max(1, min(2, math.sqrt(40 / count)))) + 0.1)
    )


@kernel
def _to_working_range(
    n: int,
    y: int,
    xs: Columns,
    images: DeviceArray,
    slots: DeviceArray,
    tone: Tone,
    out: DeviceArray,
) -> None:
    for c in range(images.shape[1]):
        for x in range(*xs):
            out[n, c, y, x] = in_working_range(images[slots[n], c, y, x], tone)
