"""The working range. Every constant in the numerical stages is in levels of 0 to 255."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import inline
from cleanplate.imaging.scalars import Real


class Levels(NamedTuple):
    """A stored value v is `(v - black) * gain` in the working range."""

    black: float
    gain: float


AS_STORED = Levels(0.0, 1.0)
WHITE = 255
NEVER_CLIPS = 1e6
"""A white level that no data reaches."""


def thinned(image: Array) -> Array:
    """As many of the pixels as `measure_levels` looks at."""
    step = max(1, min(image.shape[:2]) // 128)
    return image[::step, ::step]


def measure_levels(images: Sequence[Array]) -> Levels:
    """8-bit pictures are taken as they are. Deeper data often fills a sliver of its range: stretch it."""
    if images[0].dtype == np.uint8:
        return Levels(0.0, 1.0)
    values = np.stack([thinned(image) for image in images])
    # Ignore hot pixels, unless there is nothing else.
    low, high = (float(value) for value in np.percentile(values, [0.01, 99.99]))
    if high <= low:
        low, high = float(values.min()), float(values.max())
    # Light multiplies from zero, so zero stays black unless the data sits on a pedestal far above it.
    black = low if low < 0 else max(0.0, 2 * low - high)
    return Levels(black, 255 / (high - black) if high > black else 1.0)


def value_range(dtype: np.dtype[np.generic]) -> tuple[float, float]:
    if dtype.kind == "u":
        return 0.0, float(np.iinfo(dtype.name).max)
    return float(np.finfo(np.float32).min), float(np.finfo(np.float32).max)


def white_level(dtype: np.dtype[np.generic], levels: Levels) -> float:
    """Where frames clip, in the working range."""
    return min(NEVER_CLIPS, (value_range(dtype)[1] - levels.black) * levels.gain)


class Limits(NamedTuple):
    """How a kernel stores a value."""

    lowest: Real
    highest: Real
    rounding: Real

    @classmethod
    def of(cls, dtype: np.dtype[np.generic]) -> "Limits":
        return cls(*map(np.float32, (*value_range(dtype), 0.5 * (dtype.kind == "u"))))

    @classmethod
    def up_to(cls, white: float) -> "Limits":
        """For float32 in the working range."""
        return cls(*map(np.float32, (-white, white, 0)))


@inline
def stored(value: Real, limits: Limits) -> Real:
    return min(max(value + limits.rounding, limits.lowest), limits.highest)
