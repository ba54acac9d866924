"""Gradient-domain composition for the default method.

Where the set of inliers changes, a difference in their light leaves a step. The samples' own gradients
have none, so a picture is solved from those on the coarse grid, and every sample is given its light.
Detail still comes from the median.
"""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.colour import PEDESTAL
from cleanplate.imaging.levels import NEVER_CLIPS
from cleanplate.imaging.regions import block_reduce, pool
from cleanplate.plate.estimate.samples import coarse_factor
from cleanplate.plate.estimate.survey import Survey
from cleanplate.plate.options import Composition
from cleanplate.register.relight import Gains, relight_pictures
from cleanplate.solvers.poisson import solve_poisson

_VISIBLE_STEP = 0.03  # Of the light.
_VISIBLE_SHARE = 0.0004  # Of the edges between cells.
_HIDDEN_SHARE = 0.02  # Of the picture. If less is hidden in most samples, the median's own light is right.
_AURA = 0.1  # How far a subject changes the light, as a share of the picture.
_CROWDED = 0.04  # The share of its surroundings under subjects that makes a sample count 1/e as much.
_SCREENING = 0.01  # A step is spread over about 1/√this cells, and light further off is left as it is.
_SOFT = 1.5  # Cells over which a sample's gain is smoothed.
_PARTLY = np.float32(1e-3)  # The weight of a sample that shows only a part of a coarse cell.


def seamless_gains(device: Device, found: Survey, composition: Composition) -> Gains:
    """The gains under which the inliers' median has no seams."""
    pictures, gains, factor = found.coarse, found.gains, coarse_factor(found.thumbnails)
    wholly, partly = (
        block_reduce(combine, device.get(found.inliers), factor) for combine in (np.minimum, np.maximum)
    )
    weights = wholly + _PARTLY * partly
    if gains.cells.shape[2:] == (1, 1):
        gains = _in_typical_light(gains, weights.sum(axis=(1, 2)))
    if composition == "image" or (
        composition == "auto" and np.mean(partly.mean(axis=0) < 1 / 2) < _HIDDEN_SHARE
    ):
        return gains
    weights *= ~pool(found.reverted, factor)  # There subjects count too, and their outlines are no seams.
    raw = np.log(pictures.clip(0) + PEDESTAL)
    lit = np.log(
        device.get(
            relight_pictures(device, device.put(pictures), gains.rescaled(1 / factor), NEVER_CLIPS)
        ).clip(0)
        + PEDESTAL
    )
    steps = _steps(lit - _weighted_mean(lit, weights), weights)
    visible = sum(np.count_nonzero(np.abs(along).mean(axis=0) > _VISIBLE_STEP) for along in steps)
    if composition == "auto" and visible <= _VISIBLE_SHARE * 2 * weights[0].size:
        return gains

    from scipy import ndimage

    # A subject shades and lights the scene well beyond its outline, so samples far from any count most.
    crowding = ndimage.gaussian_filter(
        1 - wholly.astype(np.float32), _AURA * max(wholly.shape[1:]), axes=(1, 2)
    )
    crowding -= np.where(partly, crowding, 1).min(axis=0)
    clean = weights * np.exp(-crowding.clip(0) / _CROWDED)
    detail = lit - _weighted_median(lit, weights)
    down, across = _steps(detail, clean + _PARTLY * weights)
    divergence = np.diff(down, axis=1, prepend=0, append=0) + np.diff(across, axis=2, prepend=0, append=0)
    wanted = solve_poisson(divergence.astype(np.float32), _SCREENING) - detail + (lit - raw)
    lacking, share = (
        ndimage.gaussian_filter(part, _SOFT, axes=(2, 3))
        for part in (wanted * weights[:, None], weights[:, None])
    )
    return Gains(np.exp(lacking / (share + _PARTLY)), factor)


def _in_typical_light(gains: Gains, shown: Array) -> Gains:
    """The light of the samples that show most background, and each one's own if that hardly varies."""

    def typical(values: Array) -> Array:
        return np.asarray(np.quantile(values, 1 / 2, axis=0, method="inverted_cdf", weights=shown))

    cells = gains.cells / typical(gains.cells[:, :, 0, 0])[:, None, None]
    steady = typical(np.abs(np.log(cells)).mean(axis=(1, 2, 3))) < _VISIBLE_STEP
    return Gains(np.ones_like(cells) if steady else cells, gains.side)


def _steps(detail: Array, weights: Array) -> tuple[Array, Array]:
    """Given the frames less a plate: by how much their gradients, down and across, exceed the plate's."""
    down = _weighted_mean(np.diff(detail, axis=2), weights[:, 1:] * weights[:, :-1])
    return down, _weighted_mean(np.diff(detail, axis=3), weights[:, :, 1:] * weights[:, :, :-1])


def _weighted_median(values: Array, weights: Array) -> Array:
    """Of the frames that have the greatest weight."""
    best = weights == weights.max(axis=0)
    ordered, count = np.sort(np.where(best[:, None], values, np.inf), axis=0), best.sum(axis=0)[None, None]
    return np.asarray(sum(np.take_along_axis(ordered, k, 0)[0] for k in ((count - 1) // 2, count // 2)) / 2)


def _weighted_mean(values: Array, weights: Array) -> Array:
    return np.asarray(
        np.einsum("ncyx,nyx->cyx", values, weights) / (weights.sum(axis=0) + np.finfo(np.float32).tiny)
    )
