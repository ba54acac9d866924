"""Seeds for the walk: towards +1 on foreground, towards −1 on background, and 0 where it is to decide."""

import math
from collections.abc import Sequence

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.colour import PEDESTAL, f32, ramp
from cleanplate.imaging.neighbours import below, beside
from cleanplate.subtract.features import DISTANCE, FINE, ROUGHNESS, Comparison
from cleanplate.subtract.network.layers import Filters, Layers
from cleanplate.subtract.network.unet import SHADOW, SUBJECT, unet

REACH = 2
"""Frames on each side that have a say in a frame's seeds."""
SURE = f32(4)
"""The logit of a full seed."""
_ALIKE = f32(5)  # Logits that differ by this much are of different things.
_FAR, _ROUGH = f32(1.8), f32(2.4)  # Features: where an outlier begins, and where leaves and water do.
_OUTLIER, _VALLEY = 3, 5  # The logits that each is worth.
_SHIFT = 3  # Of the logits, for each doubling of the sensitivity.


def logits_of(device: Device, filters: Filters, features: DeviceArray) -> DeviceArray:
    """(n, `unet.CLASSES`, h, w), from `Comparison.features`."""
    layers = Layers(device, filters)
    return layers.unfold(unet(layers, layers.fold(features, FINE)), features.shape[2:])


def with_plain_evidence(device: Device, logits: DeviceArray, compared: Comparison) -> DeviceArray:
    """The logits, changed in place by what the network, which has seen no real footage, takes too lightly."""
    weights = f32(_OUTLIER), f32(_VALLEY)
    device.run(_lean, compared.contrast.shape, compared.features, compared.contrast, weights, logits)
    return logits


def learned_seeds(
    device: Device,
    logits: DeviceArray,
    neighbours: Sequence[DeviceArray],
    sensitivity: float,
    out: DeviceArray,
) -> None:
    """Fill `out`, (1, h, w), from one frame's logits (classes, h, w) and those of up to 2 `REACH` near it.

    This is a bilateral filter in time. It steadies what the network is in two minds about, while a frame
    that plainly shows something else at a cell has no say there.
    """
    others = *neighbours, *[logits] * (2 * REACH - len(neighbours))
    device.run(_steady, out.shape, logits, others, f32(_SHIFT * math.log2(sensitivity)), out)


def fixed_seeds(device: Device, frames: DeviceArray, plate: DeviceArray, ta: float, tb: float) -> DeviceArray:
    """The paper's seeds, on the root-mean-square difference over channels, for (n or 1, channels, h, w)."""
    count, depth, height, width = frames.shape
    out = device.empty((count, height, width))
    limits = f32(depth * ta * ta), f32(depth * tb * tb)
    device.run(_threshold, out.shape, frames, plate, tuple(range(depth)), *limits, out)
    return out


@inline
def _below_half(low: float, high: float) -> float:
    """0 if `low` is half of `high` or more, and 1 if it is a quarter or less."""
    return ramp(f32(2) - f32(4) * (low + PEDESTAL / f32(2)) / (high + PEDESTAL / f32(2)))


@kernel
def _lean(
    n: int,
    y: int,
    xs: Columns,
    features: DeviceArray,
    contrast: DeviceArray,
    weights: tuple[float, ...],
    logits: DeviceArray,
) -> None:
    (for_outlier, for_valley), own = weights, contrast[n]
    for x in range(*xs):
        shadow = ramp(logits[n, SHADOW, y, x] / SURE + f32(1 / 2))
        # The plain inside of a large subject is far from a calm background, whatever else it resembles.
        outlier = ramp(f32(2) * (features[n, DISTANCE, y, x] - _FAR)) * ramp(
            _ROUGH - features[n, ROUGHNESS, y, x]
        )
        # The contrast has a valley between two subjects that nearly touch.
        across, down = (
            min(beside(own, y, x, -2), beside(own, y, x, 2)),
            min(below(own, y, x, -2), below(own, y, x, 2)),
        )
        valley = _below_half(own[y, x], max(across, down))
        lift = for_outlier * outlier * (f32(1) - valley) * (f32(1) - shadow)
        logits[n, SUBJECT, y, x] += lift - for_valley * valley


@kernel
def _steady(
    _: int,
    y: int,
    xs: Columns,
    logits: DeviceArray,
    others: tuple[DeviceArray, ...],
    shift: float,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        own, pull, total = logits[SUBJECT, y, x], f32(0), f32(1)
        for k in range(len(others)):
            apart = others[k][SUBJECT, y, x] - own
            weight = max(f32(1) - apart * apart / (_ALIKE * _ALIKE), f32(0))
            pull, total = pull + weight * apart, total + weight
        out[0, y, x] = min(max((own + pull / total + shift) / SURE, f32(-1)), f32(1))


@kernel
def _threshold(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    plate: DeviceArray,
    channels: tuple[int, ...],
    low: float,
    high: float,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        squared = f32(0)
        for c in range(len(channels)):
            difference = frames[n, c, y, x] - plate[0, c, y, x]
            squared += difference * difference
        out[n, y, x] = f32(1) if squared > high else f32(-1) if squared < low else f32(0)
