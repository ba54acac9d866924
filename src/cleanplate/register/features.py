"""Camera motion of any size, found roughly by matching features."""

import numpy as np
from skimage.feature import ORB, match_descriptors

from cleanplate.arrays import Array

_KEYPOINTS = 400
_FEWEST_MATCHES = 10
_TRIALS, _FITS = 500, 3.0  # Of RANSAC, and the cells by which an inlier may be off.
_SMALLEST = 32  # ORB needs this many cells around a keypoint.


def guess_motion(reference: tuple[Array, Array] | None, frame: tuple[Array, Array] | None) -> Array | None:
    """The matrix from reference to frame, given what `describe` made of each, if enough features agree."""
    if reference is None or frame is None:
        return None
    pairs = match_descriptors(reference[1], frame[1], cross_check=True, max_ratio=0.9)
    if len(pairs) < _FEWEST_MATCHES:
        return None
    return _ransac(reference[0][pairs[:, 0]], frame[0][pairs[:, 1]])


def _ransac(sources: Array, targets: Array) -> Array | None:
    """An affine map. With all trials at once it takes 5 ms, where scikit-image's takes 200 if little fits."""
    sources = np.column_stack([sources, np.ones(len(sources))])
    triples = np.random.default_rng(0).integers(0, len(sources), (_TRIALS, 3))
    maps = np.linalg.pinv(sources[triples]) @ targets[triples]
    fits = np.linalg.norm(sources @ maps - targets, axis=2) < _FITS
    best = fits[fits.sum(axis=1).argmax()]
    if best.sum() < _FEWEST_MATCHES:
        return None
    return np.vstack([np.linalg.lstsq(sources[best], targets[best])[0].T, (0, 0, 1)])


def describe(grey: Array) -> tuple[Array, Array] | None:
    """Keypoints as (x, y) and their descriptors, or None for a picture that has too few."""
    if min(grey.shape) < _SMALLEST:
        return None
    orb = ORB(n_keypoints=_KEYPOINTS, n_scales=3, fast_threshold=0.2)
    try:
        orb.detect_and_extract(grey / (grey.std() + 1))
    except RuntimeError:
        return None
    if len(np.asarray(orb.keypoints)) < _FEWEST_MATCHES:
        return None
    return np.asarray(orb.keypoints)[:, ::-1], np.asarray(orb.descriptors)
