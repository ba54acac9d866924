"""HDR to ordinary pictures: BT.2100's curves, with BT.2408's reference white as white."""

from functools import cache

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import compiled, inline
from cleanplate.media.colour import BT709, GAMUTS, HLG, CodePoints

_WHITE_NITS = 203
_HLG_PEAK_NITS = 1000
_DISPLAY_GAMMA = 2.4
# Light up to this share of white is kept as it is; all above is rolled off into the rest.
_KNEE = 0.6
_STEPS = 65535


def tone_map(image: Array, colour: CodePoints) -> None:
    """Change uint16 RGB in place. The curve is fixed, so that one light is one level in every frame."""
    gamut = np.linalg.solve(GAMUTS[BT709.primaries].to_xyz(), GAMUTS[colour.primaries].to_xyz())
    _map_pixels(image.reshape(-1, 3), *_tables(colour.transfer == HLG), gamut.astype(np.float32, order="C"))


def grey_light(signal: Array, *, hlg: bool) -> Array:
    """The light, from 0 to 1, that `tone_map` gives to greys."""
    light, gain, _ = _tables(hlg)
    relative = light[np.rint(_STEPS * signal).astype(int)]
    return np.array(
        [value * _dimming(value) for value in relative * gain[np.rint(_STEPS * relative).astype(int)]]
    )


@inline
def _dimming(light: float) -> float:
    over = light - _KNEE
    return (_KNEE + (1 - _KNEE) * over / (over + 1 - _KNEE)) / light if over > 0 else 1.0


@cache
def _tables(hlg: bool) -> tuple[Array, Array, Array]:
    """Signal to light from 0 to 1; a gain by that light's luminance; the root of output light to signal."""
    x = np.linspace(0, 1, _STEPS + 1)
    if hlg:
        light = np.where(x <= 0.5, x**2 / 3, (np.exp((x - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        gain = x**0.2 * _HLG_PEAK_NITS / _WHITE_NITS
    else:
        power = x ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        gain = np.full_like(x, 10_000 / _WHITE_NITS)
    signal = np.rint(_STEPS * x ** (2 / _DISPLAY_GAMMA))
    return light.astype(np.float32), gain.astype(np.float32), signal.astype(np.uint16)


@compiled
def _map_pixels(pixels: Array, light: Array, gain: Array, signal: Array, gamut: Array) -> None:
    for i in range(len(pixels)):
        r, g, b = light[pixels[i, 0]], light[pixels[i, 1]], light[pixels[i, 2]]
        scale = gain[min(int(_STEPS * (0.2627 * r + 0.678 * g + 0.0593 * b) + 0.5), _STEPS)]
        rgb = (
            scale * (gamut[0, 0] * r + gamut[0, 1] * g + gamut[0, 2] * b),
            scale * (gamut[1, 0] * r + gamut[1, 1] * g + gamut[1, 2] * b),
            scale * (gamut[2, 0] * r + gamut[2, 1] * g + gamut[2, 2] * b),
        )
        # All three channels are dimmed alike, which keeps the hue of highlights.
        dim = _dimming(max(rgb[0], rgb[1], rgb[2]))
        for channel in range(3):
            pixels[i, channel] = signal[int(_STEPS * np.sqrt(max(rgb[channel] * dim, 0.0)))]
