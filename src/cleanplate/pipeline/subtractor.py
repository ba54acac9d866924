"""The live path behind the interface of OpenCV's background subtractors."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import open_device
from cleanplate.errors import CleanplateError
from cleanplate.imaging.grid import swap_red_and_blue
from cleanplate.media.limits import check_frame_size
from cleanplate.media.pixels import standardise
from cleanplate.media.recording import Frame
from cleanplate.plate.given import PlateSource
from cleanplate.subtract.live import LiveSegmenter
from cleanplate.subtract.options import MaskOptions

# OpenCV's defaults, which stand for a sensitivity of 1. Both are squares of a difference.
_VAR_THRESHOLD, _DIST2_THRESHOLD = 16.0, 400.0


def _remembered(name: str, default: float) -> tuple[Callable[..., float], Callable[..., None]]:
    """A getter and a setter for a part of MOG2's or KNN's model that has no counterpart here."""

    def getter(self: BackgroundSubtractor) -> float:
        return self._unused.get(name, default)

    def setter(self: BackgroundSubtractor, value: float) -> None:
        self._unused[name] = value

    return getter, setter


class BackgroundSubtractor:
    """Replaces OpenCV's MOG2 and KNN subtractors.

    It starts from `plate` (a `Plate`, an image file, or an array in the frames' channel order), which may
    also come first, or else from the first frame. Something that stops stays foreground for `history`
    frames, or for `absorb_after` seconds, 60 by default, counted at `fps` frames a second. `varThreshold` or
    `dist2Threshold` sets the sensitivity. `options` are the other fields of `MaskOptions`.
    """

    def __init__(
        self,
        history: float | PlateSource | None = None,
        varThreshold: float | None = None,
        detectShadows: bool = False,
        *,
        dist2Threshold: float | None = None,
        plate: PlateSource | None = None,
        absorb_after: float | None = None,
        fps: float | None = None,
        device: str = "auto",
        threads: int | None = None,
        **options: Any,
    ) -> None:
        frames = float(history) if isinstance(history, Real) else None
        first = history if frames is None else None
        _at_most_one(plate=plate, **{"a plate in first place": first})
        _at_most_one(history=frames, absorb_after=absorb_after)
        _at_most_one(
            varThreshold=varThreshold, dist2Threshold=dist2Threshold, sensitivity=options.get("sensitivity")
        )
        given: Any = first if plate is None else plate
        self._given = _swapped(given, "the plate") if isinstance(given, np.ndarray) else given
        self._device = open_device(device, threads)
        self._live = LiveSegmenter(
            self._given, MaskOptions(absorb_after=absorb_after, **options), self._device, fps
        )
        self._frames, self._shadow_value, self._unused = 0, 127, dict[str, float]()
        if frames is not None:
            self.setHistory(frames)
        if varThreshold is not None:
            self.setVarThreshold(varThreshold)
        if dist2Threshold is not None:
            self.setDist2Threshold(dist2Threshold)
        if detectShadows:
            self.setDetectShadows(True)

    def apply(self, image: Array, fgmask: Array | None = None, learningRate: float = -1) -> Array:
        """A BGR or grey frame's uint8 mask: 255 on foreground, and 127 on shadows if they are labelled.

        It is written into `fgmask` if that has the right shape and type. A `learningRate` of 0 freezes the
        model, and 1 starts again from this frame. Between them, something that stops stays foreground for
        1 / `learningRate` frames.
        """
        if image is None:
            raise CleanplateError("the frame is None, as at the end of a video")
        frame = Frame(self._frames, None, str(self._frames), _swapped(image, "the frame"))
        result = self._live.process(frame, learningRate)
        self._frames += 1
        mask = _into(fgmask, result.mask.view(np.uint8) * np.uint8(255))
        if result.shadow is not None:
            mask[result.shadow] = self._shadow_value
        return mask

    def getBackgroundImage(self, backgroundImage: Array | None = None) -> Array | None:
        """The current plate, BGR or grey like the frames; None before the first frame."""
        plate = self._live.plate
        return None if plate is None else _into(backgroundImage, _swapped(plate, "the plate").copy())

    def clear(self) -> None:
        """Forget every frame, and keep the settings."""
        old = self._live
        self._live = LiveSegmenter(self._given, old.options, self._device, old.fps)
        self._live.absorb_after = old.absorb_after

    def empty(self) -> bool:
        return self._live.plate is None

    def getHistory(self) -> int:
        return round(self._live.absorb_after * self._live.fps)

    def setHistory(self, history: float) -> None:
        self._live.absorb_after = _positive("history", history) / self._live.fps

    def getVarThreshold(self) -> float:
        return self._threshold(_VAR_THRESHOLD)

    def setVarThreshold(self, varThreshold: float) -> None:
        self._change(sensitivity=math.sqrt(_VAR_THRESHOLD / _positive("varThreshold", varThreshold)))

    def getDist2Threshold(self) -> float:
        return self._threshold(_DIST2_THRESHOLD)

    def setDist2Threshold(self, dist2Threshold: float) -> None:
        self._change(sensitivity=math.sqrt(_DIST2_THRESHOLD / _positive("dist2Threshold", dist2Threshold)))

    def getDetectShadows(self) -> bool:
        return self._live.options.shadows == "label"

    def setDetectShadows(self, detectShadows: bool) -> None:
        if bool(detectShadows) != self.getDetectShadows():
            self._change(shadows="label" if detectShadows else "background")

    def getShadowValue(self) -> int:
        return self._shadow_value

    def setShadowValue(self, value: int) -> None:
        if not 0 <= value <= 255:
            raise CleanplateError(f"the shadow value must lie from 0 to 255, not {value}")
        self._shadow_value = int(value)

    getShadowThreshold, setShadowThreshold = _remembered("ShadowThreshold", 0.5)
    getNMixtures, setNMixtures = _remembered("NMixtures", 5)
    getBackgroundRatio, setBackgroundRatio = _remembered("BackgroundRatio", 0.9)
    getVarThresholdGen, setVarThresholdGen = _remembered("VarThresholdGen", 9.0)
    getVarInit, setVarInit = _remembered("VarInit", 15.0)
    getVarMin, setVarMin = _remembered("VarMin", 4.0)
    getVarMax, setVarMax = _remembered("VarMax", 75.0)
    getComplexityReductionThreshold, setComplexityReductionThreshold = _remembered(
        "ComplexityReduction", 0.05
    )
    getNSamples, setNSamples = _remembered("NSamples", 7)
    getkNNSamples, setkNNSamples = _remembered("kNNSamples", 2)

    def _threshold(self, usual: float) -> float:
        return float(f"{usual / self._live.options.sensitivity**2:.12g}")  # As it was set, not a hair off.

    def _change(self, **options: Any) -> None:
        self._live.set_options(replace(self._live.options, **options))


def _swapped(image: Array, name: str) -> Array:
    image = np.asarray(image)
    if not image.size:
        raise CleanplateError(f"{name} is empty, as when a camera fails or a crop misses the picture")
    image = standardise(image, name)
    check_frame_size(image.shape[1], image.shape[0], name)
    return swap_red_and_blue(image)


def _into(target: Array | None, image: Array) -> Array:
    """As in OpenCV, an array that the caller offers is used only if it fits."""
    if not isinstance(target, np.ndarray) or (target.shape, target.dtype) != (image.shape, image.dtype):
        return image
    target[:] = image
    return target


def _at_most_one(**arguments: object) -> None:
    if len(given := [name for name, value in arguments.items() if value is not None]) > 1:
        raise CleanplateError(f"{given[0]} and {given[1]} set the same thing: give one of them")


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise CleanplateError(f"{name} must be a number above 0, not {value}")
    return value
