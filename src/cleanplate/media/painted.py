"""The region that someone has painted in a picture, as it looks in their editor."""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.pixels import as_mask, standardise

_VISIBLE = 0.1  # Of the highest alpha.
_TWO_TONE = 0.8  # The share of the variance that two levels explain. A photo's is less.


def painted_region(image: Array, name: object) -> Array:
    """bool, (height, width): what is light on dark, or else what is opaque on transparent."""
    layers = np.atleast_3d(image)
    levels = np.atleast_3d(standardise(layers, name)).max(axis=2)
    light = as_mask(levels)
    if not light.any():  # Dark paint on black.
        light = levels > levels.max() / 2
    if layers.shape[2] not in (2, 4):
        return light
    alpha = standardise(layers[..., -1], name)
    visible, opaque = alpha > _VISIBLE * alpha.max(), alpha > alpha.max() / 2
    # A stray pixel or a thin line that is transparent does not make the rest a shape.
    if not _has_body(~opaque) or _is_two_tone(levels, light & visible, ~light & visible):
        return np.asarray(light & visible)
    return np.asarray(opaque)


def _is_two_tone(levels: Array, light: Array, dark: Array) -> bool:
    if not (_has_body(light) and _has_body(dark)):
        return False
    within = sum(tone.sum() * levels[tone].var() for tone in (light, dark))
    return bool(within < (1 - _TWO_TONE) * (light | dark).sum() * levels[light | dark].var())


def _has_body(mask: Array) -> bool:
    """Whether any of it is three pixels thick, and so more than a fringe."""
    rows = mask[2:] & mask[1:-1] & mask[:-2]
    return bool((rows[:, 2:] & rows[:, 1:-1] & rows[:, :-2]).any())
