"""Masks for frames as they arrive, from past frames alone."""

import math
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.compute.threads import in_background
from cleanplate.errors import CleanplateError
from cleanplate.media.recording import Frame
from cleanplate.plate.background import Background
from cleanplate.plate.given import PlateSource, plate_image
from cleanplate.plate.online.history import History, Refresh, first_background, refreshed_background
from cleanplate.plate.online.knocks import KnockDetector
from cleanplate.subtract.absorption import Absorption
from cleanplate.subtract.automatic import AutomaticSegmenter
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.paper import PaperSegmenter
from cleanplate.subtract.result import Result
from cleanplate.subtract.roi import region_mask
from cleanplate.subtract.seeds import REACH
from cleanplate.subtract.segmenter import Segmenter

_ABSORB_AFTER, _USUAL_FPS = 60.0, 30.0
_SHORTEST_MEMORY = 10.0  # Seconds.
_LONGEST_WAIT = 150  # Frames between two refreshes of the plate.
_LONGEST_DELAY = 24  # Frames for which a refresh may run beside the masks.


class LiveSegmenter:
    """It starts from `plate`, or else from the first frame. Frames without times come `fps` a second."""

    def __init__(
        self, plate: PlateSource | None, options: MaskOptions, device: Device, fps: float | None = None
    ) -> None:
        if fps is not None and not 0 < fps < math.inf:
            raise CleanplateError(f"fps must be a number above 0, not {fps}")
        self.options, self.fps = options, fps or _USUAL_FPS
        self.absorb_after = options.absorb_after or _ABSORB_AFTER
        """Seconds for which something that stops stays foreground. It may be changed."""
        self._device, self._given = device, plate
        self._background: Background | None = None
        self._clock, self._last_time = 0.0, math.inf

    @property
    def plate(self) -> Array | None:
        return None if self._background is None else self._background.image

    def set_options(self, options: MaskOptions) -> None:
        """For the frames to come. What has been learned is kept."""
        self.options = options
        if self._background is not None:
            self._recent.clear()
            self._adopt(self._background)

    def process(self, frame: Frame, learning_rate: float = -1) -> Result:
        """An RGB or grey frame's result. A frame of another size or type than the last starts afresh."""
        plate = self.plate
        if (
            plate is None
            or learning_rate >= 1
            or (frame.image.shape, frame.image.dtype) != (plate.shape, plate.dtype)
        ):
            self._start(frame.image)
        if learning_rate != 0:
            self._clock += 1 / self.fps if frame.time is None else max(frame.time - self._last_time, 0)
            self._absorption.after = (
                1 / (learning_rate * self.fps) if 0 < learning_rate < 1 else self.absorb_after
            )
            self._history.span = max(self.absorb_after, _SHORTEST_MEMORY)
        self._last_time = math.inf if frame.time is None else frame.time
        weighed = self._segmenter.weigh(self._device, [replace(frame, time=self._clock)])
        [result] = self._segmenter.decide(self._device, weighed, self._recent, ())
        self._recent.append(weighed)
        if learning_rate != 0:
            self._learn(frame.image, result)
        return replace(result, frame=frame)

    def _start(self, image: Array) -> None:
        plate = image if self._given is None else plate_image(self._given, [image], "the camera")
        self._roi = region_mask(self.options.roi, image.shape)
        self._history = History(max(self.absorb_after, _SHORTEST_MEMORY))
        self._trusts_plate, self._given = self._given is not None, None
        self._pending: Future[Background] | None = None
        self._recent: deque[Any] = deque(maxlen=REACH)
        self._knocks, self._next_step = KnockDetector(), 2
        background = first_background(self._device, plate.copy())
        self._absorption = Absorption(self._device, background, self.absorb_after)
        self._adopt(background)

    def _adopt(self, background: Background) -> None:
        self._background = background
        self._segmenter: Segmenter[Any]
        if self.options.thresholds:
            self._segmenter = PaperSegmenter(
                self._device, background.image, background.levels, self.options, self._roi
            )
        else:
            self._segmenter = AutomaticSegmenter(
                self._device, background, self.options, self._roi, self._absorption
            )

    def _learn(self, image: Array, result: Result) -> None:
        assert self._background is not None
        if self._knocks.knocked(self._device, image, self._background, sum(it.area for it in result.objects)):
            self._start(image)
        self._history.add(self._device, image, self._clock)
        seen = self._history.seen
        if seen >= self._next_step and self._pending is None:
            # The frame at which a refresh takes effect is fixed, so masks do not depend on how long it takes.
            known = (
                self._absorption.background(self._device)
                if self._trusts_plate or seen > _LONGEST_DELAY
                else None
            )
            past = self._history.including(self._device, image)
            refresh = Refresh(self._background, known, past, image.copy(), result.mask.copy())
            self._pending = in_background(refreshed_background, refresh)
            self._next_step = seen + (min(seen // 4, _LONGEST_DELAY))
            if self._device.threads == 1:
                self._pending.result()
        if seen >= self._next_step and self._pending is not None:
            background, self._pending = self._pending.result(), None
            self._absorption.follow(self._device, background)
            self._adopt(background)
            self._next_step = seen + min(seen * 2 // 3, _LONGEST_WAIT - _LONGEST_DELAY)
