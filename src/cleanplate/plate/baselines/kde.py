"""Per-pixel maximum likelihood under the kernel density estimate of Elgammal, Harwood and Davis."""

import math

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, inline, kernel, own_row
from cleanplate.compute.bands import row_bands
from cleanplate.imaging.grid import channel_indices, reduce_frames
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.scalars import Real
from cleanplate.plate.baselines.labelling import compose_pixels
from cleanplate.plate.options import PlateOptions
from cleanplate.progress import track

_NARROWEST = 1.0  # Levels. Quantised frames often repeat exactly, which would give a bandwidth of 0.


def estimate(device: Device, frames: DeviceArray, levels: Levels, options: PlateOptions) -> Array:
    """Each pixel is the sample at which the density of all its samples is highest."""
    count, height, width = frames.shape[:3]
    channels, labels = channel_indices(frames), np.empty((height, width), np.int16)
    bands = row_bands(device, height, count * width * len(channels) * 4)
    for band in track(bands, "Estimating densities", len(bands)):
        samples = reduce_frames(
            device, device.stack([device.get(frames[k][band]) for k in range(count)]), 1, levels
        )
        # Successive samples mostly come from one mode, so their median step measures a mode's width.
        steps = np.median(np.abs(np.diff(device.get(samples), axis=0)), axis=0)
        bandwidths = device.put(np.maximum(steps / (0.68 * math.sqrt(2)), _NARROWEST))
        likeliest = device.empty(labels[band].shape, np.int16)
        device.run(
            _likeliest,
            (1, likeliest.shape[0], width),
            samples,
            channels,
            bandwidths,
            Scratch((2, width)),
            likeliest,
        )
        labels[band] = device.get(likeliest)
    return compose_pixels(device, frames, device.put(labels))


@inline
def _decay(x: Real) -> Real:
    """exp(−x) to within 0.002, as (1 − x/256)^256, which vectorises."""
    value = max(np.float32(1) - x / np.float32(256), np.float32(0.9))  # Smaller would underflow, slowly.
    for _ in range(8):
        value *= value
    return value


@kernel
def _likeliest(
    _: int,
    y: int,
    xs: Columns,
    samples: DeviceArray,
    channels: tuple[int, ...],
    bandwidths: DeviceArray,
    scratch: DeviceArray,
    labels: DeviceArray,
) -> None:
    own = scratch[own_row(scratch, 0, y)]
    density, best = own[0], own[1]
    for a in range(samples.shape[0]):
        for x in range(*xs):
            density[x] = 0
        for b in range(samples.shape[0]):
            for x in range(*xs):
                squares = np.float32(0)
                for c in range(len(channels)):
                    step = (samples[a, c, y, x] - samples[b, c, y, x]) / bandwidths[c, y, x]
                    squares += step * step
                density[x] += _decay(squares / np.float32(2))
        for x in range(*xs):
            if a == 0 or density[x] > best[x]:
                best[x], labels[y, x] = density[x], a
