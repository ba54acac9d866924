"""Photometric normalisation: the samples brought to one light, so that they can be compared."""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.colour import PEDESTAL
from cleanplate.imaging.grid import reduce_frames
from cleanplate.imaging.levels import AS_STORED
from cleanplate.imaging.median import median_rows
from cleanplate.imaging.regions import dilate, enlarge, spread
from cleanplate.register.light import BLOCK, Light, measure_light
from cleanplate.register.relight import Gains, relight_pictures

_NEGLIGIBLE = 0.02  # The log of a gain that is not worth applying.
# Light is uneven if it is so far off the overall gain in this share of the blocks and of the samples.
_UNEVEN, _WIDELY = 0.15, 0.1
_SAME_LIGHT = 0.05  # Gains are logarithms here too.
_PARTS = 4  # Cells with a gain of their own, along a block's side.


class Normalised(NamedTuple):
    pictures: DeviceArray
    """(n, channels, rows, columns)."""
    gains: Gains
    """What gave them the median's light."""
    median: DeviceArray
    """(channels, rows, columns): of the samples in their own light."""
    excluded: Array
    """bool, (n, rows, columns): where a sample does not reach."""
    white: float


def normalise(device: Device, pictures: DeviceArray, excluded: Array, white: float) -> Normalised:
    count, channels, rows, columns = pictures.shape
    counted = device.put(np.tile(~excluded | excluded.all(axis=0), (1, channels, 1)).view(np.uint8))
    spare = device.put(device.get(pictures).reshape(count, channels * rows, columns).copy())
    median = device.put(median_rows(device, spare, counted, (1, 1), 0).reshape(channels, rows, columns))
    gains = _gains_toward(device, pictures, median)
    return Normalised(relight_pictures(device, pictures, gains, white), gains, median, excluded, white)


def _gains_toward(device: Device, pictures: DeviceArray, median: DeviceArray) -> Gains:
    """Gains vary across a frame only under uneven light, since they also spread subjects' shadows."""
    channels = pictures.shape[1]
    light = measure_light(device, pictures, median.reshape(1, *median.shape))
    field, overall = light.smooth(channels).cells, light.overall[:, :channels, None, None]
    uneven = light.blocks[:, 3] * (np.abs(np.log(field / overall)).max(axis=1) > _UNEVEN)
    if np.quantile(uneven.mean(axis=(1, 2)), 1 - _WIDELY) > _WIDELY:
        return _follow_edges(device, light, pictures, median)
    negligible = np.abs(np.log(overall)).max(axis=1, keepdims=True) < _NEGLIGIBLE
    return Gains(np.where(negligible, np.float32(1), 1 / overall), BLOCK)


def _follow_edges(device: Device, light: Light, pictures: DeviceArray, median: DeviceArray) -> Gains:
    """The edge of a lamp's light runs through blocks. A cell has its own gain, if those allow it."""
    side, channels = BLOCK // _PARTS, pictures.shape[1]
    seen, usual = (
        coarsened(device, planes, side).clip(0) + PEDESTAL
        for planes in (pictures, median.reshape(1, *median.shape))
    )
    own = np.log(seen / usual)
    one, other = (
        enlarge(np.log(gains[:, :channels]), _PARTS, own.shape[2:])
        for gains in np.split(light.gains, 2, axis=1)
    )
    off = np.abs(own - (one + other) / 2) - np.abs(one - other) / 2
    lit = (off.max(axis=1) < _SAME_LIGHT) & (np.ptp(own - (one + other) / 2, axis=1) < 2 * _SAME_LIGHT)
    lit = dilate(~dilate(~lit, 1), 1)[:, None].astype(
        np.float32
    )  # Specks are parts of subjects that happen to fit.
    nearby = spread(own * lit) / (spread(lit) + np.finfo(np.float32).tiny)
    return Gains(np.exp(-np.where(lit, own, nearby)), side)


def coarsened(device: Device, pictures: DeviceArray, factor: int) -> Array:
    count, channels, rows, columns = pictures.shape
    planes = reduce_frames(device, pictures.reshape(count * channels, rows, columns), factor, AS_STORED)
    return device.get(planes).reshape(count, channels, *planes.shape[2:])
