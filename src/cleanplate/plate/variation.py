"""How much the background varies at each place, learned from the samples that show it there.

Foreground passes in front of a steady scene: some sample matches the plate closely, and the others
differ from it all one way. Water and leaves match in no sample, or differ in both directions at once.
"""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, kernel
from cleanplate.imaging.blocks import block_means
from cleanplate.imaging.colour import f32, minus, opponent, read
from cleanplate.imaging.neighbours import slopes
from cleanplate.imaging.regions import dilate, enlarge
from cleanplate.register.light import BLOCK, expected_colour

PLATE, QUIET, BUSY, COVARIANCE, TEXTURE, MODEL_PLANES = 0, 3, 4, 5, 11, 12
"""Planes of a background: RGB; a low and a high quantile of the samples' squared change of luma, whatever
they show; the tolerated covariance of opponent colour (00, 11, 22, 01, 02, 12); and the tolerated squared
change of gradient."""
TOLERANCE = 2.6
"""How many standard deviations of the background's variation make one unit of distance."""
UNSEEN = f32(1e6)
"""The tolerance where the plate does not reach."""

_BLOCK = 4
_QUANTILES = (0.25, 0.7)
_GROWTH = 5  # A sample may differ this many times as much, in energy, as those accepted so far.
_QUIET, _RESTLESS = 12, 200  # Energies: one that is always accepted, and one that is no match at all.
_ONE_WAY = 0.4  # The share of a change's energy in its mean, above which it is not a stirring.
_OCCUPIED, _NO_SCREEN = 0.25, 0.4  # Shares of the energy in the mean change over all samples.
_ENOUGH_SAMPLES = 12  # To tell a background that is never seen from one that is never the same.
_EDGE_SHIFT = 0.4  # Cells by which an edge may be out of place.
# Its share in texture. With none, a slip of focus draws outlines. With more, a tail beside a wall is lost.
_EDGE_TEXTURE = 1 / 32
_TEXTURE_TOLERANCE = 2.0


def measure_changes(
    device: Device, frames: DeviceArray, plate: DeviceArray, gains: Array, white: float
) -> Array:
    """How registered frames (n, channels, h, w) differ from a plate (1, ...) under their `Light.gains`.

    Gives block means of the change in opponent colour, its six products, and its luma's squared gradient.
    """
    count, _, height, width = frames.shape
    changes = device.empty((count, 3, height, width))
    device.run(_changes, (count, height, width), frames, plate, device.put(gains), f32(white), changes)
    return block_means(device, _sum_columns, 10, _BLOCK, (count, height, width), changes)


def deviation(moments: Array, shape: tuple[int, ...]) -> Array:
    """The background's standard deviation of colour at each cell, in levels, from `background_moments`."""
    return enlarge(np.sqrt(moments[:3].sum(axis=0)), _BLOCK, shape)


def change_quantiles(changes: Array, moments: Array, shape: tuple[int, ...]) -> Array:
    """The planes `QUIET` and `BUSY`, from `measure_changes` and `background_moments`."""
    ranked = np.sort(changes[:, 3], axis=0)
    quiet, busy = (ranked[int(share * len(ranked))] for share in _QUANTILES)
    # A subject that rests in nearly all the samples does not make its place a noisy one.
    return enlarge(np.stack([np.minimum(quiet, _GROWTH * moments[0]), busy]), _BLOCK, shape)


def background_moments(moments: Array) -> Array:
    """The last seven of `measure_changes`, averaged over the samples that show background.

    Places where none does take the median of the others.
    """
    weights = _inliers(moments).astype(f32)
    total, count = (
        _smoothed(np.einsum("nyx,nkyx->kyx", weights, moments[:, 3:])),
        _smoothed(weights.sum(axis=0)),
    )
    means, seen = total / np.maximum(count, 1e-6), count > 0
    if seen.any() and not seen.all():
        means[:, ~seen] = np.median(means[:, seen], axis=1, keepdims=True)
        means[3:6, ~seen] = 0  # Medians of the cross terms need not make a covariance.
    return np.asarray(means)


def _inliers(moments: Array) -> Array:
    energy = _smoothed(moments[:, 3:6].sum(axis=1))
    surplus = np.square(_smoothed(moments[:, :3])).sum(axis=1) - _ONE_WAY * energy
    ranked, many = np.sort(energy, axis=0), len(energy) >= _ENOUGH_SAMPLES
    least = np.maximum(ranked[0], ranked[1] / 4) if many else ranked[0]  # One may be the plate's own source.
    inliers = (energy <= _GROWTH * least + _QUIET) & (surplus < (least + np.median(least)) / 2 + _QUIET)
    inliers |= energy <= least
    # Whether the plate is the average of what is seen. If not, a subject is there most of the time.
    drift = _smoothed(np.square(moments[:, :3].mean(axis=0)).sum(axis=0)) / (energy.mean(axis=0) + 1)
    noise = _GROWTH * np.quantile(least, 0.25)
    hidden = dilate((drift > _OCCUPIED) & (ranked[len(ranked) // 2] > _RESTLESS / 2 + noise), 1)
    if many:
        # A screen changes all one way at any moment, but never rests.
        restless = dilate(~dilate((drift > _NO_SCREEN) | (ranked[1] <= _RESTLESS + noise), 1), 4)
        third = len(ranked) // 3
        repeats = (ranked[third:] < 1.05 * ranked[:-third]).any(axis=0)  # As a still subject does.
        restless &= (ranked[1] > _QUIET + noise) & ~repeats
        inliers |= restless & (energy < _GROWTH * ranked[len(ranked) // 2])
        hidden &= ~restless
    # Grow the inlier set twice, so that rare large motions count as background.
    for _ in range(2):
        usual = _smoothed((energy * inliers).sum(axis=0)) / _smoothed(inliers.sum(axis=0, dtype=f32))
        inliers |= (surplus < 0) & (energy < _GROWTH * usual)
    return np.asarray(inliers & ~(hidden & (energy > _QUIET + noise)))


def tolerances(moments: Array, shape: tuple[int, ...]) -> Array:
    """The planes from `COVARIANCE` on, from `background_moments`."""
    scale = np.array([TOLERANCE**2] * 6 + [_TEXTURE_TOLERANCE**2], f32)[:, None, None]
    return enlarge(moments * scale, _BLOCK, shape)


def tolerate_edges(planes: Array) -> None:
    """Widen the tolerances of one background's planes along its plate's edges, which may be out of place."""
    plate = np.stack(opponent(tuple(planes[:QUIET])))
    padded = np.pad(plate, ((0, 0), (1, 1), (1, 1)), "edge")
    edges = _steepness(padded[:, 1:-1, :-2], plate, padded[:, 1:-1, 2:])
    edges += _steepness(padded[:, :-2, 1:-1], plate, padded[:, 2:, 1:-1])
    edges *= f32((_EDGE_SHIFT / 2) ** 2)
    planes[COVARIANCE : COVARIANCE + 3] += edges
    planes[TEXTURE] += _smoothed(edges[0]) * f32(_EDGE_TEXTURE)


def _steepness(before: Array, here: Array, after: Array) -> Array:
    """The squared range of three neighbours, which unlike a central difference sees a thin line's middle."""
    highest, lowest = (pick(pick(before, here), after) for pick in (np.maximum, np.minimum))
    return np.asarray(np.square(highest - lowest))


def _smoothed(planes: Array) -> Array:
    """[1 2 1] / 4 along the last two axes."""
    p = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1), (1, 1)], "edge")
    p = p[..., :-2, :] + 2 * p[..., 1:-1, :] + p[..., 2:, :]
    return np.asarray((p[..., :-2] + 2 * p[..., 1:-1] + p[..., 2:]) / 16)


@kernel
def _changes(
    n: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    plate: DeviceArray,
    gains: DeviceArray,
    white: float,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        seen, gain = (
            read(frames, n, 0, y, x),
            read(gains, n, 0, y // BLOCK, int(np.uint32(x) // np.uint32(BLOCK))),
        )
        change = opponent(minus(seen, expected_colour(read(plate, 0, 0, y, x), gain, seen, white)))
        out[n, 0, y, x], out[n, 1, y, x], out[n, 2, y, x] = change


@kernel
def _sum_columns(n: int, row: int, xs: Columns, changes: DeviceArray, out: DeviceArray) -> None:
    for x in range(*xs):
        a = b = c = aa = bb = cc = ab = ac = bc = gradient = f32(0)
        for k in range(_BLOCK):
            y = clamp(row * _BLOCK + k, changes.shape[2])
            (p, q, r), (across, down) = read(changes, n, 0, y, x), slopes(changes[n, 0], y, x)
            a, b, c, aa, bb, cc = a + p, b + q, c + r, aa + p * p, bb + q * q, cc + r * r
            ab, ac, bc, gradient = (
                ab + p * q,
                ac + p * r,
                bc + q * r,
                gradient + across * across + down * down,
            )
        out[n, 0, row, x], out[n, 1, row, x], out[n, 2, row, x] = a, b, c
        out[n, 3, row, x], out[n, 4, row, x], out[n, 5, row, x] = aa, bb, cc
        out[n, 6, row, x], out[n, 7, row, x], out[n, 8, row, x], out[n, 9, row, x] = ab, ac, bc, gradient
