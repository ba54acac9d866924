"""How a frame's light differs from the plate's, block by block.

A block is trusted to show the plate if it has the plate's texture, whatever its brightness, or if it
is as plain as the plate and about as bright as trusted blocks beside it. An object is neither: its
outline stops the trust from spreading into it.
"""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, clamp, compiled, inline, kernel
from cleanplate.imaging.blocks import block_means
from cleanplate.imaging.colour import PEDESTAL, Triple, f32, lifted, luma, read
from cleanplate.imaging.regions import spread
from cleanplate.register.relight import Gains

BLOCK = 8

_MOMENTS = 13
_STEP = 0.05  # The change of gain from one block to the next that still counts as one smooth light.
_NOISE = 16.0  # The variance below which a block is plain.
_BIN, _BINS = 0.02, 301  # Of the histogram of log gains.
_GREEN = 0.05  # How far towards green or purple a change of light may seem to go.
_TONE = 1.2  # How much more or less than its brightness a block's contrast may change.
_TILT = 0.05  # The share of a change of tilt that counts against a block.
_FAINT = 3.0  # The variance at which a texture is half believed.
_ANCHOR = 0.4  # The match of texture at which a block is trusted at any brightness.
_FAR = 1e-3  # The weight of the overall gain, which takes over far from any trusted block.


class Light(NamedTuple):
    gains: Array
    """(n, 6, block rows, block columns): two RGB gains between which the light of each block lies.

    The first is the nearer to the frame's overall gain. They differ near the edge of a lamp or a cloud.
    """
    overall: Array
    """(n, 3): the gain that most of the frame shares."""
    matched: Array
    """(n,): the share of the plate's texture that was found in place."""
    noise: Array
    """(n,): the variance that is left in the calmer blocks."""
    blocks: Array
    """(n, 4, block rows, block columns): each block's own RGB gain, and 1 if it is trusted or else 0."""

    def of(self, frames: slice) -> Light:
        return Light(*(values[frames] for values in self))

    def smooth(self, channels: int) -> Gains:
        """One gain for each block: its own if it is trusted, and else that of the nearest that are."""
        own, trusted = self.blocks[:, :channels], self.blocks[:, 3:]
        overall = self.overall[:, :channels, None, None]
        nearby = overall + spread((own - overall) * trusted) / (spread(trusted) + _FAR)
        return Gains(np.where(trusted > 0, own, nearby), BLOCK)


def measure_light(device: Device, frames: DeviceArray, plates: DeviceArray) -> Light:
    """Both are (n, planes, h, w) and start with their colours. One plate may serve all frames."""
    count, _, height, width = frames.shape
    means = block_means(device, _sum_columns, _MOMENTS, BLOCK, (count, height, width), frames, plates)
    rows, columns = means.shape[2:]
    gains, overall = np.empty((count, 6, rows, columns), f32), np.empty((count, 3), f32)
    matched, work = np.empty(count, f32), np.empty((count, 10, rows, columns), f32)
    _fit(means, work, gains, overall, matched)
    calm = rows * columns // 4
    return Light(
        gains,
        overall,
        matched,
        np.partition(work[:, _LEFT].reshape(count, -1), calm)[:, calm],
        work[:, [0, 1, 2, _TRUSTED]],
    )


@inline
def _expected_level(plate: float, gain: float, seen: float, white: float) -> float:
    """The plate under this gain. Where it is burnt out, it may really be as bright as anything seen."""
    level = min(plate + max(plate + PEDESTAL, f32(0)) * (gain - f32(1)), white)
    return max(level, seen) if plate > f32(0.985) * white else level


@inline
def expected_colour(plate: Triple, gain: Triple, seen: Triple, white: float) -> Triple:
    return (
        _expected_level(plate[0], gain[0], seen[0], white),
        _expected_level(plate[1], gain[1], seen[1], white),
        _expected_level(plate[2], gain[2], seen[2], white),
    )


@inline
def _place(k: int | np.int32) -> float:
    """Of a row or column in its block, with a mean of 0 and a variance of 1."""
    return (f32(k) - f32((BLOCK - 1) / 2)) * f32(((BLOCK * BLOCK - 1) / 12) ** -0.5)


@kernel
def _sum_columns(
    n: int, row: int, xs: Columns, frames: DeviceArray, plates: DeviceArray, out: DeviceArray
) -> None:
    m = min(n, plates.shape[0] - 1)
    for plane in range(_MOMENTS):
        for x in range(*xs):
            out[n, plane, row, x] = 0
    for k in range(BLOCK):
        y, down = clamp(row * BLOCK + k, frames.shape[2]), _place(k)
        for x in range(*xs):
            frame, plate = lifted(read(frames, n, 0, y, x)), lifted(read(plates, m, 0, y, x))
            f, p, across = luma(frame), luma(plate), _place(np.int32(x & (BLOCK - 1)))
            terms = frame + plate + (f * f, p * p, f * p, f * across, p * across, f * down, p * down)
            for plane in range(_MOMENTS):
                out[n, plane, row, x] += terms[plane]


# Planes of the fit's working array, after the block's own RGB gain.
_GAIN, _LEFT, _TEXTURE, _SAME, _VOTE, _TRUSTED, _FADE = range(3, 10)


@compiled
def _fit(means: Array, work: Array, gains: Array, overall: Array, matched: Array) -> None:
    votes = np.empty(_BINS, f32)
    for n in range(len(means)):
        possible, matched[n] = _describe(means[n], work[n])
        _overall_gain(work[n], possible, votes, overall[n])
        _trust(work[n], overall[n])
        _bracket(work[n], overall[n], gains[n])


@inline
def _describe(means: Array, work: Array) -> tuple[float, float]:
    """Fill in what each block says by itself. Gives the most votes there could be, and `Light.matched`."""
    plain = possible = cast = textured = found = 0.0
    for y in range(means.shape[1]):
        for x in range(means.shape[2]):
            for c in range(3):
                work[c, y, x] = max(means[c, y, x], 1.0) / max(means[3 + c, y, x], 1.0)
            frame = max(luma((means[0, y, x], means[1, y, x], means[2, y, x])), 1.0)
            plate = max(luma((means[3, y, x], means[4, y, x], means[5, y, x])), 1.0)
            # Second moments about the block's own tilt, since light may fade across it.
            fx, px, fy, py = means[9, y, x], means[10, y, x], means[11, y, x], means[12, y, x]
            own = means[6, y, x] - frame * frame - fx * fx - fy * fy
            contrast = max(means[7, y, x] - plate * plate - px * px - py * py, 1e-3)
            shared = means[8, y, x] - frame * plate - fx * px - fy * py
            # A camera's tone curve lets contrast change a little more or less than brightness does.
            gain = frame / plate
            slope = min(max(shared / contrast, gain / _TONE), gain * _TONE)
            expected = slope * slope * contrast
            tilt = (fx - gain * px) ** 2 + (fy - gain * py) ** 2
            left = max(own - 2 * slope * shared + expected, 0.0) + _TILT * tilt
            richness, weight = contrast / (contrast + _NOISE), min(plate / 80, 1.0)
            texture = contrast / (contrast + _FAINT) * max(1 - 4 * left / (expected + 1e-3), 0.0)
            same = 1 / (1 + (left / (_NOISE + expected / 4)) ** 2)
            work[_GAIN, y, x], work[_LEFT, y, x], work[_TEXTURE, y, x] = gain, left, texture
            work[_SAME, y, x], work[_VOTE, y, x] = same, weight * (richness * texture + same / 10)
            # A steep fade is light if the grain shows through it, or it brightens. If not, it may be a blur.
            is_light = gain > 1 or shared * abs(shared) > own * contrast / 4
            work[_FADE, y, x] = BLOCK / 2 * math.sqrt(tilt) / frame * is_light
            possible += weight * (richness + 0.1)
            plain += weight / 10
            cast += work[_VOTE, y, x]
            textured += richness * richness
            found += richness * richness * (left < _NOISE + expected / 25)
    # In the dark, noise drowns the grain, and few votes are cast for anything.
    return max(min(possible, 2 * cast), plain), (found + 1) / (textured + 1)


@inline
def _overall_gain(work: Array, possible: float, votes: Array, overall: Array) -> None:
    """The gain with most votes. A change needs the support of a fair share of the picture."""
    middle = _BINS // 2
    for k in range(_BINS):
        votes[k] = -0.3 * possible * min(abs(k - middle) / 20, 1.0)
    for y in range(work.shape[1]):
        for x in range(work.shape[2]):
            at = int(math.log(work[_GAIN, y, x]) / _BIN + middle + 0.5)
            reach = 3 + abs(at - middle) // 5  # The greater a change, the less evenly it falls.
            for k in range(max(at - reach + 1, 0), min(at + reach, _BINS)):
                votes[k] += work[_VOTE, y, x] * (1 - abs(k - at) / reach)
    best = middle
    for k in range(_BINS):
        best = k if votes[k] > votes[best] else best
    gain = math.exp((best - middle) * _BIN)
    total = 0.3
    red = green = blue = gain * total
    for y in range(work.shape[1]):
        for x in range(work.shape[2]):
            vote = work[_VOTE, y, x] * (abs(work[_GAIN, y, x] - gain) < _STEP * gain)
            red, green, blue = (
                red + vote * work[0, y, x],
                green + vote * work[1, y, x],
                blue + vote * work[2, y, x],
            )
            total += vote
    overall[0], overall[1], overall[2] = red / total, green / total, blue / total


@inline
def _near(work: Array, y: int, x: int, gain: tuple[float, float, float], step: float) -> bool:
    apart = abs(work[0, y, x] - gain[0]) + abs(work[1, y, x] - gain[1]) + abs(work[2, y, x] - gain[2])
    return bool(apart < step * (gain[0] + gain[1] + gain[2]))


@inline
def _could_be_light(work: Array, y: int, x: int, overall: Array) -> bool:
    """Sun, sky and lamps run from orange to blue. Nothing of the kind turns a scene green or purple."""
    red, green, blue = work[0, y, x] / overall[0], work[1, y, x] / overall[1], work[2, y, x] / overall[2]
    return bool(
        work[_SAME, y, x] > 0.5
        and abs(green * green - red * blue)
        < _GREEN * (green * green + abs(green - 1) * (4 if green > 1 else 1))
    )


@inline
def _trust(work: Array, overall: Array) -> None:
    rows, columns = work.shape[1], work.shape[2]
    for y in range(rows):
        for x in range(columns):
            near = _near(work, y, x, (overall[0], overall[1], overall[2]), _STEP)
            work[_TRUSTED, y, x] = near and work[_SAME, y, x] > 0.5
    # Down the picture and back up.
    for visit in range(2 * rows * columns):
        at = np.uint32(min(visit, 2 * rows * columns - 1 - visit))
        y, x = int(at // np.uint32(columns)), int(at % np.uint32(columns))
        if work[_TRUSTED, y, x] or not _could_be_light(work, y, x, overall):
            continue
        own, smooth, alike = (work[0, y, x], work[1, y, x], work[2, y, x]), 0, 0
        step = _STEP + work[_FADE, y, x]
        for j in range(max(y - 1, 0), min(y + 2, rows)):
            for i in range(max(x - 1, 0), min(x + 2, columns)):
                smooth += work[_TRUSTED, j, i] > 0 and _near(work, j, i, own, step)
                alike += work[_TEXTURE, j, i] > _ANCHOR and _near(work, j, i, own, step + 2 * _STEP)
        work[_TRUSTED, y, x] = smooth > 1 or (work[_TEXTURE, y, x] > _ANCHOR and alike > 2)


@inline
def _bracket(work: Array, overall: Array, gains: Array) -> None:
    """The dimmest and brightest of the trusted blocks around each block."""
    rows, columns = work.shape[1], work.shape[2]
    usual = luma((overall[0], overall[1], overall[2]))
    for y in range(rows):
        for x in range(columns):
            reach = 1 if work[_TRUSTED, y, x] and abs(work[_GAIN, y, x] - usual) < 4 * _STEP * usual else 2
            low, high, dim, bright = 1e9, 0.0, (y, x), (y, x)
            for j in range(max(y - reach, 0), min(y + reach + 1, rows)):
                for i in range(max(x - reach, 0), min(x + reach + 1, columns)):
                    if work[_TRUSTED, j, i]:
                        gain = work[_GAIN, j, i]
                        low, dim = (gain, (j, i)) if gain < low else (low, dim)
                        high, bright = (gain, (j, i)) if gain > high else (high, bright)
            first, second = (dim, bright) if low * high > usual * usual else (bright, dim)
            for c in range(3):
                gains[c, y, x] = work[c, first[0], first[1]] if high else overall[c]
                gains[3 + c, y, x] = work[c, second[0], second[1]] if high else overall[c]
