"""The region that someone has painted in a picture, as it looks in their editor."""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.pixels import as_mask, standardise

_VISIBLE = 0.1  # Of the paint's highest alpha.
_TWO_TONE = 0.8  # The share of the variance that two levels explain. A photo's is less.
_GROUND, _BLACK = 1 / 3, 1 / 16  # Of the highest level.


def painted_region(image: Array, name: object) -> Array:
    """bool, (height, width): what is light on dark, or else what is opaque on transparent."""
    layers = np.atleast_3d(image)
    levels = np.atleast_3d(standardise(layers, name)).max(axis=2)
    if layers.shape[2] not in (2, 4):
        return _light(levels)
    alpha = standardise(layers[..., -1], name)
    opaque = alpha > _full_opacity(alpha) / 2
    light = _light(np.where(alpha > 0, levels, 0))
    paint = light & (alpha > _VISIBLE * alpha[light].max(initial=0))
    ground = ~light & (alpha > _VISIBLE * alpha.max())
    # A stray pixel or a thin line that is transparent does not make the rest a shape.
    is_light_on_dark = not _thinned(~opaque).any() or _lies_on_dark(levels, paint, ground)
    return np.asarray(paint if is_light_on_dark else opaque)


def _light(levels: Array) -> Array:
    light = as_mask(levels)
    return light if light.any() else levels > levels.max() / 2  # Dark paint on black.


def _full_opacity(alpha: Array) -> float:
    """Of the brush: stray pixels, and the places where translucent strokes cross, have more."""
    highest = _thinned(alpha).max(initial=0) or alpha.max()
    strokes = alpha[alpha > max(highest / 4, _thinned(alpha, np.maximum).min(initial=highest))]
    if strokes.size and np.mean(strokes == (usual := np.median(strokes))) > 0.5:
        return float(usual)
    return float(highest)


def _lies_on_dark(levels: Array, paint: Array, ground: Array) -> bool:
    """Otherwise the two are parts of one shape: a photo, or strokes of several colours."""
    if not (_thinned(paint).any() and _thinned(ground).any()):
        return False
    seen, dark, light = levels[paint | ground], levels[ground], levels[paint]
    if np.median(seen) <= _BLACK * light.max():
        return True
    within = dark.size * dark.var() + light.size * light.var()
    return bool(within < (1 - _TWO_TONE) * seen.size * seen.var() and dark.mean() < _GROUND * light.mean())


def _thinned(values: Array, pick: np.ufunc = np.minimum) -> Array:
    """Without what is under three pixels thick, and so no more than a speck or a fringe."""
    rows = pick(pick(values[2:], values[1:-1]), values[:-2])
    return np.asarray(pick(pick(rows[:, 2:], rows[:, 1:-1]), rows[:, :-2]))
