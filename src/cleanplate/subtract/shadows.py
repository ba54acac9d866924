"""Cast shadows: how dark the hard ones are in this scene, if it has any, and where they fall.

Colour cannot tell a hard shadow from a dark coat. But the ground's grain shows through a shadow, and
over thousands of cells even a faint grain is plain to see.
"""

import math

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import compiled
from cleanplate.imaging.colour import PEDESTAL, Triple, grey, lifted, luma, minus, read
from cleanplate.imaging.regions import enlarge
from cleanplate.imaging.runs import find_regions
from cleanplate.register.light import BLOCK, Light

_BIN, _BINS = 0.1, 24  # Of −log gain.
_CELLS, _SHOWN, _GRAIN, _GAIN = 0, 1, 2, 3
_SHADED = 82  # Percent of the light.
NO_SHADOW = (1.0, 1.0, 1.0)


def tally_darkening(frames: Array, plates: Array, gains: Array) -> Array:
    """Sums by darkness over frames (n, channels, h, w), under their `Light.gains`. Tallies add up."""
    tally = np.zeros((_BINS, 6))
    _tally(frames, plates, gains, tally)
    return tally


def hard_shadow_gain(tally: Array) -> Triple:
    """The RGB gain at the commonest darkness through which the grain shows, if that is a distinct one."""
    windows = tally[:-2] + tally[1:-1] + tally[2:]
    cells = windows[:, _CELLS]
    distinct = cells > np.maximum(1.5 * np.concatenate([[np.inf] * 4, cells[1:-3]]), 200)
    transparent = windows[:, _SHOWN] > 0.45 * windows[:, _GRAIN] + 3 * np.sqrt(windows[:, _GRAIN])
    best = np.argmax(cells * (distinct & transparent))
    if not (distinct & transparent)[best]:
        return NO_SHADOW
    red, green, blue = windows[best, _GAIN:] / cells[best]
    return float(red), float(green), float(blue)


def cast_shadows(masks: Array, brightness: Array, light: Light) -> Array:
    """bool, (n, h, w): the darkened ground that touches an object, with the object's own rim.

    `brightness` is in percent of the relit plate, whose light already holds the broader shadows.
    """
    from scipy import ndimage

    local = grey(light.gains[:, :3].swapaxes(0, 1))
    # A cloud is wider than this, so it counts as the light and not as a shadow in it.
    unshaded = ndimage.grey_closing(local, size=(1, 9, 9))
    unshaded = np.minimum(unshaded, np.maximum(local, grey(light.overall.T)[:, None, None]))
    dimming = enlarge(local / unshaded, BLOCK, masks.shape[1:])
    dark = ndimage.binary_opening((brightness * dimming < _SHADED) | masks, np.ones((1, 3, 3), bool))
    dark = np.ascontiguousarray(dark)
    for own, mask in zip(dark, masks, strict=True):
        regions = find_regions(own)
        regions.paint(own, regions.sums(mask.view(np.uint8)) == 0, False)
    shadows = dark & ~masks
    return np.asarray(shadows | (ndimage.binary_dilation(shadows, np.ones((1, 3, 3), bool)) & masks))


@compiled
def _tally(frames: Array, plates: Array, gains: Array, tally: Array) -> None:
    for n in range(len(frames)):
        m = min(n, len(plates) - 1)
        for y in range(1, frames.shape[2] - 1, 2):
            for x in range(1, frames.shape[3] - 1, 2):
                seen, plate = lifted(read(frames, n, 0, y, x)), lifted(read(plates, m, 0, y, x))
                ratio = luma(seen) / max(luma(plate), PEDESTAL)
                light = read(gains, n, 0, y // BLOCK, x // BLOCK)
                gain = ratio / luma(light)
                if not math.exp(-_BIN * _BINS) < gain < 0.9 or min(plate) < 3 * PEDESTAL:
                    continue
                red, green = seen[0] / plate[0] / light[0], seen[1] / plate[1] / light[1]
                blue = seen[2] / plate[2] / light[2]
                # Shadows are grey, or blue from the sky.
                if abs(green - (red + blue) / 2) > 0.04 or not -0.05 < blue - red < 0.2:
                    continue
                fx = luma(minus(read(frames, n, 0, y, x + 1), read(frames, n, 0, y, x - 1)))
                fy = luma(minus(read(frames, n, 0, y + 1, x), read(frames, n, 0, y - 1, x)))
                px = ratio * luma(minus(read(plates, m, 0, y, x + 1), read(plates, m, 0, y, x - 1)))
                py = ratio * luma(minus(read(plates, m, 0, y + 1, x), read(plates, m, 0, y - 1, x)))
                grain = px * px + py * py
                if fx * fx + fy * fy < 4 * grain + 64 * min(luma(light), 1) ** 2:
                    sums = tally[min(int(-math.log(gain) / _BIN), _BINS - 1)]
                    sums[_CELLS] += 1
                    sums[_SHOWN] += (fx * px + fy * py) / (grain + 16)
                    sums[_GRAIN] += grain / (grain + 16)
                    sums[_GAIN] += red
                    sums[_GAIN + 1] += green
                    sums[_GAIN + 2] += blue
