"""The published methods, which take one sample of frames as they are."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.grid import reduce_frames
from cleanplate.imaging.levels import Levels, thinned, working_levels
from cleanplate.imaging.regions import enlarge
from cleanplate.imaging.thumbnails import Thumbnails, working_factor
from cleanplate.media.recording import Recording
from cleanplate.plate.baselines import kde, lbp, median, patches, photomontage
from cleanplate.plate.confidence import confidence_of_plate
from cleanplate.plate.options import PlateOptions
from cleanplate.plate.result import Plate
from cleanplate.plate.sampling import require_two
from cleanplate.progress import track

METHODS: dict[str, Callable[[Device, DeviceArray, Levels, PlateOptions], Array]] = {
    "lbp": lbp.estimate,
    "median": median.estimate,
    "kde": kde.estimate,
    "patches": patches.estimate,
    "photomontage": photomontage.estimate,
}


def baseline_plate(device: Device, recording: Recording, options: PlateOptions, count: int) -> Plate:
    stack, indices, sparse = (
        device.empty((count, *recording.shape), recording.dtype),
        list[int](),
        list[Array](),
    )
    sampled = (sample.frame for sample in track(recording.sample(count), "Sampling frames", count))
    while group := list(islice(sampled, device.batch_size(recording.shape))):
        device.write(stack[len(indices) : len(indices) + len(group)], [frame.image for frame in group])
        indices += [frame.index for frame in group]
        for frame in group:
            if not sparse or recording.dtype != np.uint8:
                sparse.append(thinned(frame.image).copy())
    require_two(recording, len(indices))
    frames, levels = stack[: len(indices)], working_levels(sparse)
    factor = working_factor(*recording.shape[:2])
    small = reduce_frames(device, frames, factor, levels)
    fetch_small = device.get_later(small)
    image = METHODS[options.method](device, frames, levels, options)
    small_plate = reduce_frames(device, device.stack([image]), factor, levels)[0]
    confidence = enlarge(confidence_of_plate(device, small_plate, small), factor, image.shape)
    thumbnails = Thumbnails(tuple(indices), fetch_small(), levels)
    return Plate(image, confidence, options.method, indices[len(indices) // 2], thumbnails)
