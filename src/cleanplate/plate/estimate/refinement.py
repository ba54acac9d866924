"""From one sample for each coarse cell, to all the samples that show the background at each fine one."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.regions import dilate, labelled
from cleanplate.plate.estimate.blur import relative_sharpness
from cleanplate.plate.estimate.disocclusion import choose_witnesses, find_disocclusions
from cleanplate.plate.estimate.photometry import Normalised
from cleanplate.plate.inliers import TOLERANCE, Inliers, differences, find_inliers
from cleanplate.plate.variation import background_moments, deviation, measure_changes
from cleanplate.register.light import BLOCK

_DEVIATIONS, _MOST_TOLERANCE = 3, 60  # How far water and leaves may be from the estimate, and in levels.
_OUT_OF_FOCUS, _DETAIL = 0.6, 4  # A share of the best sharpness, and levels from cell to cell.


class Refinement(NamedTuple):
    inliers: Inliers
    doubtful: Array
    """bool, (rows, columns): where one sample alone seemed to see behind the estimate."""


def refine(device: Device, even: Normalised, labels: Array, passing: Array) -> Refinement:
    """`labels` names a sample at each cell. A sample cannot overrule it where that is `passing`."""
    pictures, host = even.pictures, device.get(even.pictures)
    excluded, estimate = device.put(even.excluded.view(np.uint8)), device.put(labelled(host, labels))
    spread = _spread(device, even, estimate)
    tolerance = np.clip(_DEVIATIONS * spread, TOLERANCE, _MOST_TOLERANCE)
    first = find_inliers(device, pictures, estimate, tolerance, excluded)
    estimate = first.mean

    apart = device.get(differences(device, pictures, estimate))
    found = find_disocclusions(device, pictures, estimate, apart, spread) & ~passing
    sharpness = relative_sharpness(device, pictures, first)
    # Frames out of focus lack fine detail, subject or not. On a plain ground, the subject is all the detail.
    if np.diff(device.get(estimate)).std() > _DETAIL:
        found[sharpness < _OUT_OF_FOCUS * sharpness.max()] = False
    witnesses = found.sum(axis=0, dtype=np.uint16)
    believed = witnesses >= min(2, len(host) / 2)
    if believed.any():
        labels = choose_witnesses(found & believed)
        estimate = device.put(np.where(labels < 0, device.get(estimate), labelled(host, labels.clip(0))))
        # However faint the subject was, the samples that show it must no longer count.
        halfway = labelled(apart, labels.clip(0)) / 2
        tolerance = np.where(dilate(believed, 1), halfway.clip(2, tolerance), tolerance)
    inliers = find_inliers(device, pictures, estimate, tolerance, excluded)
    return Refinement(inliers, (witnesses > 0) & ~believed)


def _spread(device: Device, even: Normalised, estimate: DeviceArray) -> Array:
    count, _, rows, columns = even.pictures.shape
    unchanged = np.ones((count, 3, rows // BLOCK + 1, columns // BLOCK + 1), np.float32)
    plate = estimate.reshape(1, *estimate.shape)
    changes = measure_changes(device, even.pictures, plate, unchanged, even.white)
    return deviation(background_moments(changes), (rows, columns))
