"""The camera's position for each sample, to a fraction of a full-size pixel."""

from collections.abc import Sequence

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.imaging.grid import reduce_frames
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.thumbnails import working_factor
from cleanplate.plate.estimate.samples import StagedSample, frames_of
from cleanplate.register import parallax
from cleanplate.register.aligner import Aligner
from cleanplate.register.displacement import texture_of
from cleanplate.register.geometry import has_moved, rescale
from cleanplate.register.views import FOUND, Views, find_views
from cleanplate.register.warp import Motion

_TRUSTED_FACTOR = 4  # A fit is good to some hundredths of a cell, so cells this large still place a pixel.


def place_samples(
    device: Device,
    samples: Sequence[StagedSample],
    thumbnails: DeviceArray,
    levels: Levels,
    reference: int | None,
) -> Views:
    """The matrices are for the thumbnails' grid."""
    factor = working_factor(*samples[0].image.shape[:2])
    views = find_views(list(_greys(device, thumbnails)), reference, max(0.1, 0.3 / factor), device.threads)
    finer = detail_factor(factor)
    if finer == factor:
        return views

    def refine(part: Device, k: int) -> Array:
        rough = views.matrices[k]
        if k == views.reference or views.elsewhere[k]:
            return np.asarray(rough)
        match = aligner.match(
            grey_of(part, samples[k], finer, levels),
            rescale(rough, factor / finer) if has_moved(rough) else None,
        )
        return rescale(match.matrix, finer / factor) if match.support >= FOUND else np.asarray(rough)

    detail = grey_of(device, samples[views.reference], finer, levels)
    aligner = Aligner(detail, max(0.1, 0.5 / finer), by_contrast=True)
    return views._replace(matrices=np.array(list(device.map(refine, range(len(samples))))))


def with_parallax(
    device: Device,
    samples: Sequence[StagedSample],
    motion: Motion,
    reference: int,
    levels: Levels,
    subjects: Array,
) -> Motion:
    """`subjects` comes from `parallax.blocks_with_subjects`."""
    factor = working_factor(*samples[0].image.shape[:2])
    cells = sorted({factor, detail_factor(factor)}, reverse=True)
    textures = [texture_of(grey_of(device, samples[reference], cell, levels)) for cell in cells]

    def pairs_of(part: Device, k: int) -> list[parallax.Pair]:
        return [
            parallax.Pair(
                texture,
                grey_of(part, samples[k], cell, levels),
                rescale(motion.matrices[k], factor / cell),
                parallax.BLOCK * factor / cell,
            )
            for texture, cell in zip(textures, cells, strict=True)
        ]

    return Motion(
        motion.matrices,
        parallax.follow_parallax(device, motion.matrices, pairs_of, ~(subjects | subjects[reference])),
    )


def detail_factor(factor: int) -> int:
    """Pixels along a cell of the grid on which a fit is finished, given those of the thumbnails'."""
    return factor if factor <= _TRUSTED_FACTOR else -(-factor // _TRUSTED_FACTOR)


def grey_of(device: Device, sample: StagedSample, factor: int, levels: Levels) -> Array:
    return np.asarray(_greys(device, reduce_frames(device, frames_of(device, [sample]), factor, levels))[0])


def _greys(device: Device, images: DeviceArray) -> Array:
    count, channels, rows, columns = images.shape
    out = device.empty((count, rows, columns))
    device.run(_mean_of_channels, out.shape, images, tuple(range(channels)), out)
    return device.get(out)


@kernel
def _mean_of_channels(
    n: int, y: int, xs: Columns, images: DeviceArray, channels: tuple[int, ...], out: DeviceArray
) -> None:
    for x in range(*xs):
        total = np.float32(0)
        for c in range(len(channels)):
            total += images[n, c, y, x]
        out[n, y, x] = total * np.float32(1 / len(channels))
