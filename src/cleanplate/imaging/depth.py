"""How a picture's values map to those of frames of another depth."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.imaging.levels import thinned

_WHITES = (1, 255, 65535)
_FITTING_ROUNDS = 10


class Conversion(NamedTuple):
    scale: float
    offset: float = 0.0


def match_depth(image: Array, stored: np.dtype[Any], frames: Sequence[Array]) -> Conversion | None:
    """For a picture of the frames' scene that was `stored` in another type. None if nothing fits."""
    if stored == frames[0].dtype:
        return Conversion(1.0)
    ours = thinned(image).astype(float).ravel()
    theirs = np.median([thinned(frame) for frame in frames], axis=0).astype(float).ravel()
    # The usual whites lie so far apart that the brightness tells which is meant.
    ratio = np.log((np.abs(theirs).mean() + 1e-9) / (np.abs(ours).mean() + 1e-9))
    scales = (a / b for a in _WHITES for b in _WHITES)
    usual = Conversion(min(scales, key=lambda scale: abs(np.log(scale) - ratio)))
    if not np.can_cast(stored, frames[0].dtype):
        return usual

    def error(conversion: Conversion) -> float:
        return float(np.median(np.abs(theirs - ours * conversion.scale - conversion.offset)))

    # Deep data is stretched to be seen when it is saved with fewer bits, by cleanplate as by any viewer.
    fitted, contrast = _least_deviation_line(ours, theirs), np.ptp(np.percentile(theirs, [1, 99]))
    is_flat = np.median(np.abs(np.diff(theirs))) > contrast / 10  # Its contrast is only noise.
    scatter = error(Conversion(0, float(np.median(theirs))))
    if error(fitted) < error(usual) / 2 and (is_flat or (fitted.scale > 0 and error(fitted) <= scatter / 2)):
        return fitted
    return usual if error(usual) <= contrast else None


def _least_deviation_line(x: Array, y: Array) -> Conversion:
    """By iteratively reweighted least squares, so that subjects in the frames do not pull it."""
    weights, floor = np.ones_like(x), 1e-6 * np.ptp(y) + 1e-30
    for _ in range(_FITTING_ROUNDS):
        x_mean, y_mean = np.average(x, weights=weights), np.average(y, weights=weights)
        spread = np.average((x - x_mean) ** 2, weights=weights)
        scale = np.average((x - x_mean) * (y - y_mean), weights=weights) / spread if spread else 0.0
        weights = 1 / np.maximum(np.abs(y - y_mean - scale * (x - x_mean)), floor)
    return Conversion(float(scale), float(y_mean - scale * x_mean))
