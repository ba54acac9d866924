"""What one homography leaves over when a camera moves sideways: a smooth shift from place to place."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.imaging.regions import block_averager, enlarge, spread

_WINDOW = 9  # Cells within which contrast and likeness are measured.
_NOISE = 1.0  # Levels. Fainter texture counts for less.
_UNLIKE = 0.3  # The correlation up to which two windows say nothing of each other's place.
_DAMPING = 0.002  # Of a step, against the mean squared slope of the texture.


class Displacement(NamedTuple):
    """A displacement field for each of n pictures."""

    shifts: Array
    """float32, (n, 2, rows, columns): x and y, in blocks, at the centre of each block."""
    block: float
    """Its side, in the pixels of the pictures that are to be displaced."""

    def of_pixels(self, frame: int, shape: tuple[int, ...]) -> Array:
        """(2, rows, columns), in pixels: for each, the shift of its block."""
        return enlarge(self.shifts[frame] * self.block, round(self.block), shape)


def texture_of(grey: Array) -> Array:
    """Fine detail at unit contrast, so that sand has as much say as a skyline, in any light."""
    detail = grey - _mean_around(grey)
    return np.asarray(detail / np.sqrt(np.maximum(_mean_around(detail * detail), 0) + _NOISE**2))


def lucas_kanade_step(reference: Array, frame: Array, trusted: Array, block: float) -> Array:
    """The shifts, (2, rows, columns) in blocks, that bring a texture which is under a cell off into place.

    It is one Lucas-Kanade step. Blocks that are plain or not `trusted` follow the nearest that are.
    """
    dy, dx = np.gradient((reference + frame) / 2)
    weight, error = np.square(np.maximum(_mean_around(reference * frame) - _UNLIKE, 0)), reference - frame
    down, across = (
        block_averager(size, blocks, block) for size, blocks in zip(frame.shape, trusted.shape, strict=True)
    )
    wx, wy = weight * dx, weight * dy
    sums = np.array(
        [down @ (a * b) @ across.T for a, b in ((wx, dx), (wx, dy), (wy, dy), (wx, error), (wy, error))]
    )
    xx, xy, yy, pull_x, pull_y = spread(sums * trusted)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    return np.asarray(
        np.array([yy * pull_x - xy * pull_y, xx * pull_y - xy * pull_x]) / (xx * yy - xy**2) / block
    )


def _mean_around(values: Array) -> Array:
    from scipy.ndimage import uniform_filter

    return np.asarray(uniform_filter(values, _WINDOW))
