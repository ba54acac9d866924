"""Everything that the default method decides, on thumbnails, before it touches full-size frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.levels import Levels, white_level
from cleanplate.imaging.regions import enlarge, pool
from cleanplate.imaging.thumbnails import working_factor
from cleanplate.plate.background import Registration
from cleanplate.plate.confidence import TIE, confidence_of
from cleanplate.plate.estimate.blur import without_blurred
from cleanplate.plate.estimate.hints import Hint, Mark
from cleanplate.plate.estimate.labelling import label
from cleanplate.plate.estimate.median_check import check_against_median
from cleanplate.plate.estimate.photometry import Normalised, coarsened, normalise
from cleanplate.plate.estimate.poses import place_samples, with_parallax
from cleanplate.plate.estimate.refinement import refine
from cleanplate.plate.estimate.samples import StagedSample, coarse_factor, thumbnails_of
from cleanplate.plate.inliers import TOLERANCE, Inliers, differences
from cleanplate.register.parallax import blocks_with_subjects
from cleanplate.register.relight import Gains, relight_pictures
from cleanplate.register.warp import Motion, warp_pictures

_PASSING = 4  # The cost from which a sample shows something that only passes.


class Survey(NamedTuple):
    thumbnails: Array
    """Of all the samples, as they came: (n, channels, rows, columns) in the working range."""
    reference: int
    registration: Registration
    """Of all the samples. What follows is of the m that are in view."""
    coarse: Array
    """(m, channels, rows, columns): registered, but in their own light."""
    gains: Gains
    """What brings them to one light."""
    inliers: DeviceArray
    """uint8, (m, rows, columns): 1 where a sample shows the background."""
    confidence: Array
    """(rows, columns)."""
    doubt: Array
    """(rows, columns), 0 to 1: what more samples could settle. It starts where only a handful agree."""
    marked: Array
    """bool, (rows, columns): where the user's marks fall."""
    reverted: Array
    """bool, (rows, columns): where the plain median won, so that all samples count."""


class _Decision(NamedTuple):
    placed: DeviceArray
    even: Normalised
    inliers: Inliers
    doubtful: Array
    contested: Array
    marked: Array
    reverted: Array


def survey(
    device: Device,
    samples: Sequence[StagedSample],
    levels: Levels,
    reference: int | None = None,
    marks: Sequence[Mark] = (),
) -> Survey:
    resident = thumbnails_of(device, samples, levels)
    fetch_thumbnails, factor, shape = device.get_later(resident), coarse_factor(resident), resident.shape[2:]
    views = place_samples(device, samples, resident, levels, reference)
    used = np.flatnonzero(~views.elsewhere)
    kept, white = [samples[k] for k in used.tolist()], white_level(samples[0].image.dtype, levels)
    if len(kept) < len(samples):
        resident = thumbnails_of(device, kept, levels)

    def decide(motion: Motion) -> _Decision:
        placed = warp_pictures(device, resident, motion, white)
        even = normalise(device, placed, motion.uncovered(shape), white)
        # Where the camera keeps moving, the change from a frame to its follower says nothing of subjects.
        followers = None
        if any(sample.batch.followers is not None for sample in kept) and not shaky:
            later = device.put(coarsened(device, thumbnails_of(device, kept, levels, later=True), factor))
            later = warp_pictures(device, later, motion.rescaled(1 / factor), white)
            followers = device.get(relight_pictures(device, later, even.gains.rescaled(1 / factor), white))
        marked, hints = np.zeros(shape, bool), []
        for frame, mask, keep in marks:
            for k in np.flatnonzero(used == frame).tolist():
                region = _registered(device, mask, motion.of(slice(k, k + 1)))
                unlike = device.get(differences(device, even.pictures, even.pictures[k])) > TOLERANCE
                hints.append(Hint(k, pool(region, factor), pool(unlike, factor), keep))
                marked |= region

        coarse = coarsened(device, even.pictures, factor)
        labelling = label(device, coarse, followers, pool(even.excluded, factor), hints)
        labels, costs, contested = (enlarge(cells, factor, shape) for cells in labelling)
        inliers, doubtful = refine(device, even, labels, (costs >= _PASSING) | even.excluded | marked)
        inliers, reverted = check_against_median(device, even, inliers, costs, marked)
        return _Decision(placed, even, inliers, doubtful, contested, marked, reverted)

    motion = Motion(views.matrices[used])
    shaky = motion.moved.mean() > 1 / 2
    decision = decide(motion)
    if motion.moved.any():
        pictures = device.get(decision.even.pictures), device.get(decision.inliers.mean)
        subjects = blocks_with_subjects(*pictures, decision.even.excluded)
        motion = with_parallax(device, kept, motion, used.tolist().index(views.reference), levels, subjects)
        if motion.displacement is not None:
            decision = decide(motion)
    placed, even, inliers, doubtful, contested, marked, reverted = decision

    confidence = confidence_of(device.get(inliers.support), len(used))
    confidence[doubtful & ~marked] *= TIE
    doubt = (1 - confidence) ** 2
    confidence[contested & ~doubtful & ~marked] *= TIE
    mask = without_blurred(device, even.pictures, inliers) if shaky else inliers.mask
    everyone = motion.of(np.maximum(np.cumsum(~views.elsewhere) - 1, 0))
    registration = Registration(everyone, ~views.elsewhere, views.jumps)
    coarse = coarsened(device, placed, factor)
    return Survey(
        fetch_thumbnails(),
        views.reference,
        registration,
        coarse,
        even.gains,
        mask,
        confidence,
        doubt,
        marked,
        reverted,
    )


def _registered(device: Device, mask: Array, motion: Motion) -> Array:
    """A frame's full-size mask, on the reference's thumbnail."""
    cells = device.put(pool(mask, working_factor(*mask.shape)).astype(np.float32)[None, None])
    return np.asarray(device.get(warp_pictures(device, cells, motion, 1))[0, 0] > 1 / 4)
