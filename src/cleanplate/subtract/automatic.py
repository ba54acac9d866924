"""The default method: learned seeds and the walk on the working grid, then outlines at full size."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.grid import reduce_frames
from cleanplate.media.recording import Frame
from cleanplate.subtract.absorption import Absorption
from cleanplate.subtract.cells import CellLabeller
from cleanplate.subtract.full_size import interpolate, refine
from cleanplate.subtract.model import Model
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.result import Result
from cleanplate.subtract.seeds import BACKGROUND_SEED
from cleanplate.subtract.segmenter import Segmenter


class AutomaticSegmenter(Segmenter):
    """With `absorption`, it must be given frames in order, and they must have times."""

    def __init__(
        self,
        device: Device,
        model: Model,
        options: MaskOptions,
        roi: Array | None,
        absorption: Absorption | None = None,
    ) -> None:
        super().__init__(options, roi)
        self._background, self._absorption = model.background, absorption
        self._labeller = CellLabeller(model, options, self._decide)
        self._stored_plate, self._planes = (
            device.stack([model.background.image]),
            device.put(model.background.planes),
        )

    def __call__(self, device: Device, frames: Sequence[Frame]) -> list[Result]:
        background, options, factor = self._background, self._options, self._background.factor
        stored = device.stack([frame.image for frame in frames])
        small = reduce_frames(device, stored, factor, background.levels)
        view, joined = background.view(device, self._planes, small), None
        if self._absorption:
            times = np.array([frame.time for frame in frames], float)
            joined = self._absorption.watch(device, small, times, self._planes, view)
        label = self._labeller.where_changed if device.name == "cpu" else self._labeller.everywhere
        cells = label(device, small, view.planes, view.light, joined)
        masks, shadows, results = cells.masks, cells.shadows, []
        if factor > 1:
            masks = refine(device, stored, self._stored_plate, background, view, cells)
        for n, frame in enumerate(frames):
            mask, shadow = masks[n], None
            if shadows is not None:
                shaded = interpolate(shadows[n], factor, mask.shape) > 0.5
                mask, shadow = (mask, shaded & ~mask) if options.shadows == "label" else (mask | shaded, None)
            score = partial(_full_score, cells.scores[n], factor, mask.shape)
            empty = partial(
                background.render, view.motion.of(slice(n, n + 1)), view.light.of(slice(n, n + 1))
            )
            results.append(self._result(frame, mask, factor, shadow, score, empty))
        return results


def _full_score(score: Callable[[], Array], factor: int, shape: tuple[int, ...]) -> Array:
    cells = score()
    return interpolate(np.where(cells < 0, cells / BACKGROUND_SEED, cells), factor, shape)
