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

    def for_kernel(self) -> Tone:
        bounds = value_range(np.dtype(np.float32)) if self == AS_STORED else BOUNDS
        return Tone(*map(np.float32, (*self, *bounds)))


class Tone(NamedTuple):
    black: Real
    gain: Real
    lowest: Real
    highest: Real


AS_STORED = Levels(0.0, 1.0)
WHITE = 255
NEVER_CLIPS = 1e6
"""A white level that no data reaches."""
BOUNDS = (-WHITE, 2 * WHITE)
"""Of the working range. Stuck pixels and no-data values are cut off here."""
_ENOUGH, _RARE = 12, 0.0005  # Frames to look at, and the share of a frame's values that lie beyond its range.
_MOST_NOISE = 4  # Levels.
_OFFSET = (0.4, 0.6)  # The darkest value over the brightest, from no sign of an offset to a sure one.


def thinned(image: Array) -> Array:
    """As many of the pixels as `measure_levels` looks at."""
    step = max(1, min(image.shape[:2]) // 128)
    return image[::step, ::step]


def working_levels(images: Sequence[Array]) -> Levels:
    """8-bit frames are taken as they are. Deeper ones get the levels that an 8-bit camera would have given.

    Stuck pixels, a no-data value, a flash and a sensor's offset do not count.
    """
    if images[0].dtype == np.uint8:
        return AS_STORED
    values = np.stack([thinned(image) for image in images[:: -(-len(images) // _ENOUGH)]]).astype(np.float32)
    alive = np.ptp(values, axis=0) > 0
    alive |= alive.mean() < 1 / 4  # Footage without noise.
    # A pixel that is brighter than both of those beside it may be hot.
    padded = np.pad(values, [(0, 0), (0, 0), (1, 1), *[(0, 0)] * (values.ndim - 3)], "reflect")
    cooled = np.minimum(values, np.maximum(padded[:, :, :-2], padded[:, :, 2:]))
    low, high = (
        float(np.median(np.quantile(of[:, alive], share, axis=1)))
        for of, share in ((values, _RARE), (cooled, 1 - _RARE))
    )
    noise = float(np.median(np.abs(np.diff(values[:, alive], axis=0)))) if len(values) > 1 else 0
    noise = min(noise, float(np.median(np.abs(np.diff(values, axis=2))))) if values.shape[2] > 1 else noise
    span = max(high - low, noise * WHITE / _MOST_NOISE)
    if span <= 0:
        return measure_levels(images)
    # Light multiplies from zero, so zero stays black unless the data lies far above it.
    black = low if low < 0 else max(high - span, 0) * float(np.interp(low / max(high, span), _OFFSET, (0, 1)))
    return Levels(black, WHITE / max(high - black, span))


def measure_levels(images: Sequence[Array]) -> Levels:
    """For showing pictures. Deep data often fills a sliver of its range: stretch it."""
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
    return min(BOUNDS[1], (value_range(dtype)[1] - levels.black) * levels.gain)


class Limits(NamedTuple):
    """How a kernel stores a value."""

    lowest: Real
    highest: Real
    rounding: Real

    @classmethod
    def of(cls, dtype: np.dtype[np.generic]) -> Limits:
        return cls(*map(np.float32, (*value_range(dtype), 0.5 * (dtype.kind == "u"))))

    @classmethod
    def up_to(cls, white: float) -> Limits:
        """For float32 in the working range."""
        return cls(*map(np.float32, (-white, white, 0)))


@inline
def stored(value: Real, limits: Limits) -> Real:
    return min(max(value + limits.rounding, limits.lowest), limits.highest)


@inline
def in_working_range(value: Real, tone: Tone) -> Real:
    return min(max((value - tone.black) * tone.gain, tone.lowest), tone.highest)
