"""The full-size plate: the median of the samples that show the background at each place."""

from collections.abc import Sequence

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.compute.bands import row_bands
from cleanplate.imaging.grid import flat_rows
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.median import median_rows
from cleanplate.imaging.thumbnails import working_factor
from cleanplate.plate.estimate.hints import Mark
from cleanplate.plate.estimate.samples import StagedSample, frames_of, stage_samples, stretches
from cleanplate.plate.estimate.seams import seamless_gains
from cleanplate.plate.estimate.survey import Survey, survey
from cleanplate.plate.options import Composition
from cleanplate.progress import track
from cleanplate.register.relight import Rows, relight_rows
from cleanplate.register.warp import warp_rows


def plate_from_frames(
    device: Device,
    frames: Sequence[Array],
    levels: Levels,
    reference: int | None = None,
    marks: Sequence[Mark] = (),
) -> tuple[Array, Survey]:
    """From `frames`, in time order, with the camera position of number `reference` or a typical one."""
    samples = list(stage_samples(device, ((frame, None) for frame in frames)))
    found = survey(device, samples, levels, reference, marks)
    return compose(device, samples, found, levels), found


def compose(
    device: Device,
    samples: Sequence[StagedSample],
    found: Survey,
    levels: Levels,
    composition: Composition = "auto",
) -> Array:
    plate, in_view = np.empty_like(samples[0].image), np.flatnonzero(found.registration.in_view)
    rows, factor = plate.reshape(len(plate), -1), working_factor(*plate.shape[:2])
    samples, motion = (
        [samples[k] for k in in_view.tolist()],
        found.registration.motion.of(in_view).rescaled(factor),
    )
    gains = seamless_gains(device, found, composition).rescaled(factor)
    bands, parts = (
        row_bands(device, len(plate), len(samples) * rows[0].nbytes),
        list(stretches(samples, motion.moved)),
    )
    for band in track(bands, "Composing the plate", len(bands)):
        values = device.empty((len(samples), *rows[band].shape), plate.dtype)
        for part in parts:
            frames = frames_of(device, samples[part])
            source = Rows(flat_rows(frames), 0)
            if motion.moved[part.start]:
                source = Rows(device.empty(values[part].shape, plate.dtype), band.start)
                warp_rows(device, frames, motion.of(part), band.start, source.values)
            relight_rows(device, source, gains.of(part), levels, Rows(values[part], band.start))
        cell = factor, factor * rows.shape[1] // plate.shape[1]
        rows[band] = median_rows(device, values, found.inliers, cell, band.start)
    return plate
