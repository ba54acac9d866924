"""The method of Kim, Lee and Lee as published: two fixed thresholds, on every pixel."""

from collections.abc import Sequence

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.grid import reduce_frames
from cleanplate.imaging.levels import Levels
from cleanplate.media.recording import Frame
from cleanplate.subtract.graph import build_graph, to_lab
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.result import Result
from cleanplate.subtract.seeds import fixed_seeds
from cleanplate.subtract.segmenter import Segmenter

SIGMA, RESTART = 10.0, 0.001


class PaperSegmenter(Segmenter[list[Result]]):
    def __init__(
        self, device: Device, plate: Array, levels: Levels, options: MaskOptions, roi: Array | None
    ) -> None:
        super().__init__(options, roi)
        assert options.thresholds is not None
        self._thresholds = [threshold / options.sensitivity for threshold in options.thresholds]
        self._plate, self._levels = plate, levels
        self._planes = reduce_frames(device, device.stack([plate]), 1, levels)

    def weigh(self, device: Device, frames: Sequence[Frame]) -> list[Result]:
        planes = reduce_frames(device, device.stack([frame.image for frame in frames]), 1, self._levels)
        seeds = fixed_seeds(device, planes, self._planes, *self._thresholds)
        graph = build_graph(device, to_lab(device, planes), self._options.sigma or SIGMA)
        scores = device.get(self._decide(device, graph, seeds, self._options.restart or RESTART))
        return [
            self._result(frame, score > 0, 1, None, score.view, self._plate.copy)
            for frame, score in zip(frames, scores, strict=True)
        ]

    def decide(
        self, device: Device, own: list[Result], before: Sequence[list[Result]], after: Sequence[list[Result]]
    ) -> list[Result]:
        return own
