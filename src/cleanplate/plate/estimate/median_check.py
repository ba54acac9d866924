"""The plate departs from the median only where the outline test finds an object in the median."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.regions import dilate
from cleanplate.plate.estimate.photometry import Normalised
from cleanplate.plate.inliers import TOLERANCE, Inliers, differences
from cleanplate.plate.outlines import DIFFERENT, close_gaps, find_disputes

# A median of many subjects is a blur with no outline. What gives it away is that no sample looks like it.
_IMAGINED, _UNSEEN = 0.3, 6  # So a part of a sample with this cost is averaged with those that do.
_WEIGHT = 4  # Of the costs, beside the outline.
_FAR_MORE = 3
_MOST = 4  # They never outweigh a clear outline.


class Checked(NamedTuple):
    inliers: Inliers
    reverted: Array
    """bool, (rows, columns): where the median won."""


def check_against_median(
    device: Device, even: Normalised, inliers: Inliers, costs: Array, marked: Array
) -> Checked:
    """`costs`, (n, rows, columns), speak against each sample. What the user has `marked` is left alone."""
    mean, median = device.get(inliers.mean), device.get(even.median)
    differs = np.abs(mean - median).mean(axis=0) > DIFFERENT
    if not differs.any():
        return Checked(inliers, differs)

    def support_and_cost(picture: DeviceArray) -> tuple[Array, Array]:
        alike = device.get(differences(device, even.pictures, picture)) < TOLERANCE // 2
        support = alike.sum(axis=0, dtype=np.uint16)
        return support, (np.einsum("nyx,nyx->yx", costs, alike) + _UNSEEN * _IMAGINED) / (support + _IMAGINED)

    (backing, ours), (support, theirs) = support_and_cost(inliers.mean), support_and_cost(even.median)
    dearer = np.minimum(_WEIGHT * (ours - theirs), _MOST)[None]
    # Thin parts are judged apart, since they would join a subject to the ripples around it.
    thick = dilate(~dilate(~close_gaps(differs), 1), 1)
    won = np.zeros_like(differs)
    for part in (thick, differs & ~dilate(thick, 1)):
        disputes = find_disputes(
            device, inliers.mean.reshape(1, *mean.shape), even.median, part[None], dearer
        )
        # A region that wins by its costs alone takes no cell at which the median has far more support.
        outlined = disputes._replace(rims=disputes.rims._replace(cost=disputes.rims.cost.clip(0)))
        won |= disputes.painted(outlined.margins() > 0)[0]
        won |= disputes.painted(disputes.margins() > 0)[0] & (support < _FAR_MORE * (backing + 1.0))
    lost = dilate(differs & ~dilate(won, 2), 1) & ~won & ~marked & (backing < _FAR_MORE * (support + 1.0))
    everyone = ~even.excluded | even.excluded.all(axis=0)
    parts = (
        np.where(lost, new, device.get(old))
        for new, old in zip((everyone, median, support), inliers, strict=True)
    )
    return Checked(Inliers(*map(device.put, parts)), lost)
