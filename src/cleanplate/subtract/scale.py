"""Scale follows the subjects: where the samples show mostly small ones, masks get a finer grid."""

import math

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device, open_device
from cleanplate.imaging.levels import BOUNDS
from cleanplate.imaging.runs import AREA, MINOR_AXIS, find_regions
from cleanplate.imaging.thumbnails import Thumbnails
from cleanplate.plate.background import Background
from cleanplate.subtract.features import Pair, compare
from cleanplate.subtract.network.layers import load_filters, shipped_weights
from cleanplate.subtract.network.unet import SUBJECT
from cleanplate.subtract.seeds import logits_of

_SAMPLES = 6
_THICKNESS = 10  # Cells across a subject that are enough.
_MOST_CELLS = 1_100_000  # Time and memory grow with them.


def scaled_to_subjects(background: Background, samples: Thumbnails, threads: int) -> Background:
    """It depends on the plate alone, so every part of a split job gets the same grid."""
    finest = math.ceil(math.sqrt(math.prod(background.image.shape[:2]) / _MOST_CELLS))
    if background.factor <= finest:
        return background
    cpu, boost = open_device("cpu", threads), background.levels.gain / samples.levels.gain
    filters = load_filters(cpu, shipped_weights())

    def subjects_in(core: Device, image: Array) -> Array:
        view = background.view(core, background.planes, small := (image[None] * boost).clip(*BOUNDS))
        features = compare(core, Pair(small, view.planes, view.light), background).features
        return find_regions(logits_of(core, filters, features)[0, SUBJECT] > 0).table

    chosen = samples.images[:: -(-len(samples.images) // _SAMPLES)]
    subjects = np.concatenate(list(cpu.map(subjects_in, chosen)))
    if not len(subjects):
        return background
    cells = np.quantile(subjects[:, MINOR_AXIS], 1 / 2, weights=subjects[:, AREA], method="inverted_cdf")
    factor = max(int(cells * background.factor / _THICKNESS), finest)
    return background.finer(factor) if factor < background.factor else background
