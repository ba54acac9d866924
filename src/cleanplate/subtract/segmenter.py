"""What the automatic method and the paper's have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.runs import CENTRE_X, Regions, find_regions
from cleanplate.media.recording import Frame
from cleanplate.subtract.deciders import choose_decider
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.result import DetectedObject, Result

_SPECK = 4  # Regions of fewer pixels are noise.


class Segmenter[Weighed](ABC):
    def __init__(self, options: MaskOptions, roi: Array | None) -> None:
        """`roi` is bool, (height, width)."""
        self._options, self._roi, self._decide = options, roi, choose_decider(options)

    @abstractmethod
    def weigh(self, device: Device, frames: Sequence[Frame]) -> Weighed:
        """The part of the work that needs no other frames."""

    @abstractmethod
    def decide(
        self, device: Device, own: Weighed, before: Sequence[Weighed], after: Sequence[Weighed]
    ) -> list[Result]:
        """The rest, given the `seeds.REACH` batches on each side, or as many as there are."""

    def _result(
        self,
        frame: Frame,
        mask: Array,
        factor: int,
        shadow: Array | None,
        score: Callable[[], Array],
        background: Callable[[], Array],
    ) -> Result:
        """`factor` is that of the grid which decided the mask. `score` gives −1 to 1 for every pixel."""
        if self._roi is not None:
            mask &= self._roi
            shadow = None if shadow is None else shadow & self._roi
        regions = find_regions(mask)
        kept = regions.areas >= max(_SPECK, factor * factor / 2, self._options.min_area)
        if factor > 1:
            kept &= ~_crumbs(regions, factor)
        regions.paint(mask, ~kept, False)
        objects = tuple(
            DetectedObject._make([*map(int, row[:CENTRE_X]), *row[CENTRE_X:]])
            for row in regions.table[kept].tolist()
        )
        return Result(frame, mask, objects, shadow, partial(_probability, score, mask), background)


def _crumbs(regions: Regions, factor: int) -> Array:
    """Regions of under two cells that broke off a larger one when its outline was refined."""
    small = regions.areas < 2 * factor * factor
    if small.any():
        centres, boxes = regions.centroids[small, None], regions.boxes[~small]
        beside = np.abs(centres - boxes[:, :2] - boxes[:, 2:] / 2) < boxes[:, 2:] / 2 + 3 * factor
        small[small.copy()] = beside.all(axis=2).any(axis=1)
    return np.asarray(small)


def _probability(score: Callable[[], Array], mask: Array) -> Array:
    """Where a later step overruled the walk, the score is held just on the mask's side of one half."""
    raw = (score() + 1) / 2
    return np.asarray(np.where(mask, raw.clip(0.51, 1), raw.clip(0, 0.49)))
