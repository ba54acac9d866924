"""Camera motion of any size, found roughly by matching features."""

import warnings

import numpy as np
from skimage.feature import ORB, match_descriptors
from skimage.measure import ransac
from skimage.transform import AffineTransform

from cleanplate.arrays import Array

_KEYPOINTS = 400
_FEWEST_MATCHES = 10
_SMALLEST = 32  # ORB needs this many cells around a keypoint.


def guess_motion(reference: tuple[Array, Array] | None, frame: tuple[Array, Array] | None) -> Array | None:
    """The matrix from reference to frame, given what `describe` made of each, if enough features agree."""
    if reference is None or frame is None:
        return None
    pairs = match_descriptors(reference[1], frame[1], cross_check=True, max_ratio=0.9)
    if len(pairs) < _FEWEST_MATCHES:
        return None
    points = reference[0][pairs[:, 0]], frame[0][pairs[:, 1]]
    with warnings.catch_warnings(action="ignore"):  # It warns when nothing fits, which is an answer here.
        model, fits = ransac(points, AffineTransform, 3, 3.0, max_trials=500, stop_probability=0.999, rng=0)
    matrix: Array | None = model.params if model and fits.sum() >= _FEWEST_MATCHES else None
    return matrix


def describe(grey: Array) -> tuple[Array, Array] | None:
    """Keypoints as (x, y) and their descriptors, or None for a picture that has none."""
    if min(grey.shape) < _SMALLEST:
        return None
    orb = ORB(n_keypoints=_KEYPOINTS, n_scales=3, fast_threshold=0.2)
    try:
        orb.detect_and_extract(grey / (grey.std() + 1))
    except RuntimeError:
        return None
    return np.asarray(orb.keypoints)[:, ::-1], np.asarray(orb.descriptors)
