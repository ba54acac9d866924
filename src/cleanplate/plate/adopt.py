"""A `Plate` from a picture that the user gives, with the samples that segmentation learns from."""

from contextlib import closing

import numpy as np

from cleanplate.compute import Device
from cleanplate.imaging.levels import working_levels
from cleanplate.imaging.thumbnails import Thumbnails, make_thumbnails
from cleanplate.media.recording import Recording
from cleanplate.plate.given import PlateSource, plate_image
from cleanplate.plate.result import Plate
from cleanplate.progress import track

GIVEN = "given"
"""The `method` of such a plate. It is taken on trust, so its confidence says nothing."""
_SAMPLES = 40
_SAMPLES_FOR_LEVELS = 8


def adopt_plate(picture: PlateSource, recording: Recording, device: Device) -> Plate:
    with closing(recording.frames()) as in_order:
        images = [next(in_order).image]  # The first that decodes.
    if recording.dtype != np.uint8:
        images += (sample.frame.image for sample in recording.sample(_SAMPLES_FOR_LEVELS))
    image = plate_image(picture, images, recording.name, recording.metadata().icc_profile)
    levels = working_levels(images)
    # One frame at a time, so that only the small copies are held.
    samples = track(recording.sample(_SAMPLES), "Sampling frames", min(_SAMPLES, recording.count))
    frames = (sample.frame for sample in samples)
    small = [make_thumbnails(device, device.stack([frame.image]), [frame.index], levels) for frame in frames]
    indices = tuple(one.indices[0] for one in small)
    thumbnails = Thumbnails(indices, np.concatenate([one.images for one in small]), levels)
    return Plate(image, np.ones(image.shape[:2], np.float32), GIVEN, indices[0], thumbnails)
