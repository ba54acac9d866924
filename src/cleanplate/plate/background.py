"""The one model of the background. It answers: what would this frame show with nobody in it?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device, open_device
from cleanplate.imaging.colour import f32, grey
from cleanplate.imaging.grid import flat_rows, reduce_frames
from cleanplate.imaging.levels import BOUNDS, Levels, white_level
from cleanplate.imaging.regions import pool
from cleanplate.imaging.thumbnails import Thumbnails, working_factor
from cleanplate.plate.variation import (
    COVARIANCE,
    MODEL_PLANES,
    QUIET,
    UNSEEN,
    background_moments,
    change_quantiles,
    measure_changes,
    tolerances,
    tolerate_edges,
)
from cleanplate.register import parallax
from cleanplate.register.aligner import Aligner
from cleanplate.register.displacement import texture_of
from cleanplate.register.light import Light, measure_light
from cleanplate.register.relight import Rows, relight_rows
from cleanplate.register.views import find_views
from cleanplate.register.warp import Motion, warp_pictures, warp_rows, warp_statistics

_IN_PLACE = 0.75  # A frame that shows this share of the plate's texture needs no search for motion.
_STILL = 0.3  # Cells of motion that count as none.
_TYPICAL_WHITE, _MOST_BOOST = 230, 4
_MOST_FRAMES_PER_SAMPLE = 2


class Registration(NamedTuple):
    """Where the camera was for each sample."""

    motion: Motion
    """From the plate's working grid to the samples'."""
    in_view: Array
    """bool, (n,): the samples that show the plate's view."""
    jumps: bool
    """Whether any was found only by its features, so that other frames may need that slow search too."""

    def of(self, samples: slice | Array) -> Registration:
        return Registration(self.motion.of(samples), self.in_view[samples], self.jumps)


class View(NamedTuple):
    """The background as some frames see it."""

    planes: DeviceArray
    """`Background.planes`, moved to each frame, or as they are if none has moved."""
    motion: Motion
    """From each frame's cells to the plate's."""
    light: Light


@dataclass(frozen=True, eq=False)
class Background:
    image: Array
    """The plate, as stored."""
    planes: Array
    """(1, MODEL_PLANES, h, w): the plate on the working grid, and how each place varies."""
    factor: int
    """Pixels along the side of a cell of that grid."""
    levels: Levels
    white: float
    """The level at which frames clip."""
    aligner: Aligner
    jumps: bool = False
    """Whether a frame that is out of place is also looked for by its features."""
    has_parallax: bool = False
    """Whether it is also given a displacement field."""
    block_noise: float = 0.0
    """The samples' usual `Light.noise`."""

    @property
    def colours(self) -> Array:
        """(3, h, w), on the working grid."""
        return np.asarray(self.planes[0, :QUIET])

    def finer(self, factor: int) -> Background:
        """On a grid of smaller cells. Each varies as the larger one that it lies in, and by its own edges."""
        cpu = open_device("cpu", 1)
        colours = reduce_frames(cpu, cpu.stack([self.image]), factor, self.levels)[0]
        rows, columns = (np.arange(size) * factor // self.factor for size in colours.shape[1:])
        planes = self.planes.take(rows, axis=2).take(columns, axis=3)
        planes[0, :QUIET] = colours
        tolerate_edges(planes[0])
        return replace(self, planes=planes, factor=factor, aligner=Aligner(grey(colours), _STILL))

    def view(self, device: Device, planes: DeviceArray, frames: DeviceArray) -> View:
        """For frames on the working grid. `planes` are this background's, on the device.

        Only frames that do not line up pay for alignment.
        """
        light, matrices = measure_light(device, frames, planes), np.tile(np.eye(3), (frames.shape[0], 1, 1))
        greys = {n: grey(device.get(frames[n])) for n in np.flatnonzero(light.matched < _IN_PLACE).tolist()}
        for n, frame in greys.items():
            matrices[n] = self._locate(frame)
        if not (motion := Motion(np.linalg.inv(matrices))).moved.any():
            return View(planes, motion, light)
        if self.has_parallax:
            motion = _with_parallax(
                device, motion, lambda n: (greys[n], grey(self.colours)), frames.shape[2:], every=True
            )
        moved = warp_statistics(device, planes, motion, QUIET, UNSEEN)
        return View(moved, motion, measure_light(device, frames, moved))

    def render(self, motion: Motion, light: Light) -> Array:
        """The full-size plate, as one frame with this `View.motion` and `View.light` would show it."""
        cpu, out = open_device("cpu", 1), np.empty_like(self.image, order="C")
        source = flat_rows(plate := cpu.stack([self.image]))
        if motion.moved.any():
            warp_rows(cpu, plate, motion.rescaled(self.factor), 0, source := np.empty_like(source))
        gains = light.smooth(np.atleast_3d(self.image).shape[2]).rescaled(self.factor)
        relight_rows(cpu, Rows(source, 0), gains, self.levels, Rows(flat_rows(out[None]), 0))
        return out

    def _locate(self, frame: Array) -> Array:
        if self.jumps:
            return np.asarray(find_views([grey(self.colours), frame], 0, _STILL).matrices[1])
        return self.aligner.locate(frame)


def learn_background(
    device: Device, plate: Array, samples: Thumbnails, registration: Registration | None = None
) -> Background:
    """From a plate, (h, w) or (h, w, 3), and samples, which may show anything in front of it.

    A plate that was estimated comes with the samples' `registration`. For any other it is found here.
    """
    factor = working_factor(*plate.shape[:2])
    # Dark footage is brightened, so that the same constants serve it.
    sparse = samples.images[:, :, ::8, ::8].max(axis=1)
    brightest = np.median(np.percentile(sparse * (sparse < BOUNDS[1]), 99.5, axis=(1, 2)))
    boost = f32(_TYPICAL_WHITE / max(brightest, _TYPICAL_WHITE / _MOST_BOOST))
    levels = Levels(samples.levels.black, samples.levels.gain * float(boost))
    colours = device.get(reduce_frames(device, device.stack([plate]), factor, levels))[0]
    planes = np.zeros((1, MODEL_PLANES, *colours.shape[1:]), f32)
    planes[0, :QUIET], white = colours, white_level(plate.dtype, levels)
    motion, in_view, jumps = registration or _register(device, grey(colours), samples.images * boost)
    on_device = device.put(planes)

    def study(share: Device, k: int) -> tuple[Array, Array]:
        own = motion.of(slice(k, k + 1))
        picture = warp_pictures(
            share, share.put((samples.images[k : k + 1] * boost).clip(*BOUNDS)), own, white
        )
        if own.moved.any():  # What the sample does not cover says nothing of variation.
            picture = share.put(np.where(own.uncovered(colours.shape[1:]), colours, share.get(picture)))
        light = measure_light(share, picture, on_device)
        return light.noise, measure_changes(share, picture, on_device, light.gains, white)

    studies = zip(*device.map(study, np.flatnonzero(in_view).tolist()), strict=True)
    noise, changes = map(np.concatenate, studies)
    moments = background_moments(changes)
    planes[0, QUIET:COVARIANCE] = change_quantiles(changes, moments, colours.shape[1:])
    planes[0, COVARIANCE:] = tolerances(moments, colours.shape[1:])
    tolerate_edges(planes[0])
    # A search by features or for parallax costs a frame far more than its mask does. The samples have had
    # them, so the job can afford them again only if it has not many more frames than samples.
    thorough = bool(np.ptp(samples.indices) < _MOST_FRAMES_PER_SAMPLE * len(samples.indices))
    return Background(
        plate,
        planes,
        factor,
        levels,
        white,
        Aligner(grey(colours), _STILL),
        jumps and thorough,
        motion.displacement is not None and thorough,
        float(np.median(noise)),
    )


def _register(device: Device, plate: Array, samples: Array) -> Registration:
    greys = [grey(sample) for sample in samples]
    views = find_views([plate, *greys], 0, _STILL, device.threads)
    motion = _with_parallax(
        device, Motion(views.matrices[1:]), lambda k: (plate, greys[k]), plate.shape, every=False
    )
    in_view = ~views.elsewhere[1:]
    return Registration(motion, in_view | ~in_view.any(), views.jumps)


def _with_parallax(
    device: Device,
    motion: Motion,
    greys_of: Callable[[int], tuple[Array, Array]],
    shape: tuple[int, ...],
    *,
    every: bool,
) -> Motion:
    """`greys_of` gives a result and its source. Unless for `every` picture, a few are tried first."""

    def pairs_of(_: Device, k: int) -> list[parallax.Pair]:
        fixed, moving = greys_of(k)
        return [parallax.Pair(texture_of(fixed), moving, motion.matrices[k])]

    covered = ~pool(motion.uncovered(shape), parallax.BLOCK)
    return Motion(
        motion.matrices, parallax.follow_parallax(device, motion.matrices, pairs_of, covered, every)
    )
