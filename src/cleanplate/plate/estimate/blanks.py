"""Samples that show no scene: a capped lens, a burnt-out picture, a test card or snow."""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.plate.inliers import TOLERANCE

_PLAIN = 0.15  # The share of cells on an edge under which a picture is plain.
_GROUND = 2 / 3  # A picture that agrees with a plain one on this share of cells has it for its ground.


def find_blanks(pictures: Array) -> Array:
    """bool, (n,), of coarse pictures (n, channels, rows, columns). At least two are left."""
    if min(pictures.shape[2:]) < 2:
        return np.zeros(len(pictures), bool)
    grey = pictures.mean(axis=1)
    steps = np.abs(np.diff(grey, axis=1))[:, :, 1:] + np.abs(np.diff(grey, axis=2))[:, 1:]
    edges = (steps > TOLERANCE / 2).mean(axis=(1, 2))
    plain = edges < _PLAIN
    blank = _is_snow(grey) & ~plain
    blank &= np.count_nonzero(~blank) > 1
    waiting = plain.copy()
    while waiting.any():
        first = np.flatnonzero(waiting)[edges[waiting].argmin()]
        shared = _agreement(pictures, pictures[first])
        group, others = (shared >= _GROUND) & ~blank, (shared < _GROUND) & ~blank
        waiting &= ~group
        if others.sum() < 2:
            continue
        own, theirs = (_steadiness(pictures[part]) for part in (group, others))
        another_scene = theirs > np.median(shared[others]) + _PLAIN
        # Where something moves, a plain ground is a scene, and the others may be a hand before the lens.
        lifeless = own == 1 and (theirs < 1 or not plain[others].all())
        if another_scene and (lifeless or group.sum() < others.sum()):
            blank |= group & plain
    return np.asarray(blank)


def _agreement(pictures: Array, other: Array) -> Array:
    return np.asarray((np.abs(pictures - other).max(axis=1) < TOLERANCE).mean(axis=(1, 2)))


def _steadiness(pictures: Array) -> float:
    """The share of cells at which a typical picture agrees with the median of them all."""
    median = np.quantile(pictures, 1 / 2, axis=0, method="lower")
    return float(np.quantile(_agreement(pictures, median), 1 / 2, method="lower"))


def _is_snow(grey: Array) -> Array:
    """Snow resembles neither itself a cell further on, nor any other picture."""
    unit = (grey - grey.mean(axis=(1, 2), keepdims=True)).reshape(len(grey), -1)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1
    likeness, row = unit @ unit.T, grey.shape[2]
    np.fill_diagonal(likeness, np.einsum("ni,ni->n", unit[:, row:], unit[:, :-row]))
    return np.asarray(likeness.max(axis=1) < 2 * _PLAIN)
