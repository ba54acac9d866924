"""What a picture's values mean as colours, however its file says so, as an ICC profile."""

from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from cleanplate.arrays import Array


class Gamut(NamedTuple):
    """Chromaticities, as CIE (x, y)."""

    white: tuple[float, float]
    red: tuple[float, float]
    green: tuple[float, float]
    blue: tuple[float, float]

    @classmethod
    def listed(cls, *values: float) -> Gamut:
        return cls(*zip(values[::2], values[1::2], strict=True))

    def to_xyz(self) -> Array:
        """The matrix that takes linear RGB to CIE XYZ."""
        white, *primaries = (np.array([x, y, 1 - x - y]) / y for x, y in self)
        columns = np.stack(primaries, axis=1)
        return np.asarray(columns * np.linalg.solve(columns, white))


class CodePoints(NamedTuple):
    """A colour space as ITU-T H.273 numbers it, for video, HEIC, AVIF and PNG's cICP."""

    primaries: int
    transfer: int


UNSPECIFIED, PQ, HLG = 2, 16, 18
BT709, SRGB = CodePoints(1, 1), CodePoints(1, 13)
BT2020_PRIMARIES = 9

_D65, _C, _DCI = (0.3127, 0.3290), (0.310, 0.316), (0.314, 0.351)
_P3, _SMPTE = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)), ((0.63, 0.34), (0.31, 0.595), (0.155, 0.07))
GAMUTS = {
    1: Gamut(_D65, (0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    4: Gamut(_C, (0.67, 0.33), (0.21, 0.71), (0.14, 0.08)),
    5: Gamut(_D65, (0.64, 0.33), (0.29, 0.60), (0.15, 0.06)),
    6: Gamut(_D65, *_SMPTE),
    7: Gamut(_D65, *_SMPTE),
    8: Gamut(_C, (0.681, 0.319), (0.243, 0.692), (0.145, 0.049)),
    9: Gamut(_D65, (0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: Gamut(_DCI, *_P3),
    12: Gamut(_D65, *_P3),
    22: Gamut(_D65, (0.63, 0.34), (0.295, 0.605), (0.155, 0.077)),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
# The television curves, which viewers show as they show sRGB, and sRGB's own.
_SRGB_LIKE = (1, 6, 7, 11, 12, 13, 14, 15)
_CURVE_POINTS = 1024
_PROFILE_DATE = slice(24, 36)
# Profiles whose colours differ by no more 8-bit levels are editions of one space.
_SAME_COLOUR = 2


def code_points(primaries: int, transfer: int) -> CodePoints | None:
    """None if neither number means anything. If one does, the other is taken for BT.709's."""
    known = primaries in GAMUTS, transfer in (*_GAMMAS, *_SRGB_LIKE, PQ, HLG)
    if not any(known):
        return None
    usual = BT2020_PRIMARIES if transfer in (PQ, HLG) else BT709.primaries
    return CodePoints(primaries if known[0] else usual, transfer if known[1] else BT709.transfer)


def profile_of_code_points(points: CodePoints, *, grey: bool = False, full_range: bool = True) -> bytes:
    signal = np.linspace(0, 1, _CURVE_POINTS)
    if not full_range:
        signal = ((255 * signal - 16) / 219).clip(0, 1)
    if points.transfer in (PQ, HLG):
        from cleanplate.media.hdr import grey_light

        light = grey_light(signal, hlg=points.transfer == HLG)
    elif points.transfer in _GAMMAS:
        light = signal ** _GAMMAS[points.transfer]
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return _profile(GAMUTS[points.primaries], tuple(light), grey)


def profile_of_gamma(gamut: Gamut | None, gamma: float | None, *, grey: bool = False) -> bytes:
    """Light is the value to the power of `gamma`. What is left out is sRGB's."""
    light = np.linspace(0, 1, _CURVE_POINTS) ** (gamma or 2.2)
    return _profile(gamut or GAMUTS[SRGB.primaries], tuple(light), grey)


@cache
def named_profile(name: Literal["srgb", "adobergb"]) -> bytes:
    import imagecodecs

    return _dateless(imagecodecs.cms_profile(name))


def fits(profile: bytes | None, image: Array) -> bool:
    """A profile for grey is invalid in a colour file, and the other way round."""
    return profile is not None and profile[16:20] == (b"GRAY" if image.ndim == 2 else b"RGB ")


def convert_colours(image: Array, profile: bytes | None, wanted: bytes | None = None) -> Array:
    """Integer RGB or RGBA that looks the same under another profile, sRGB's by default."""
    wanted = wanted or named_profile("srgb")
    if profile is None or image.ndim == 2 or image.dtype.kind == "f" or not _differ(profile, wanted):
        return image
    converted = image.copy()
    converted[..., :3] = _transform(image[..., :3], profile, wanted)
    return converted


@lru_cache(16)
def _differ(profile: bytes, other: bytes) -> bool:
    import imagecodecs

    cube = np.ascontiguousarray(np.moveaxis(np.mgrid[0:256:51, 0:256:51, 0:256:51], 0, -1), np.uint8)
    probe = cube.reshape(1, -1, 3)
    try:
        return bool(np.abs(_transform(probe, profile, other) - probe.astype(int)).max() > _SAME_COLOUR)
    except imagecodecs.CmsError:  # Viewers also ignore a profile that is broken, or is not for RGB.
        return False


def _transform(rgb: Array, profile: bytes, wanted: bytes) -> Array:
    import imagecodecs

    return imagecodecs.cms_transform(
        np.ascontiguousarray(rgb), profile, wanted, colorspace="rgb", outcolorspace="rgb"
    )


@lru_cache(16)
def _profile(gamut: Gamut, light: tuple[float, ...], grey: bool) -> bytes:
    import imagecodecs

    white, *primaries = ((x, y, 1.0) for x, y in gamut)
    curve = np.rint(65535 * np.array(light)).astype(np.uint16)
    flat = None if grey else [value for primary in primaries for value in primary]
    return _dateless(
        imagecodecs.cms_profile(
            "gray" if grey else "rgb", whitepoint=white, primaries=flat, transferfunction=curve
        )
    )


def _dateless(profile: bytes) -> bytes:
    """With one fixed date of making, so that the same input gives the same file."""
    dated = bytearray(profile)
    dated[_PROFILE_DATE] = np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes()
    return bytes(dated)
