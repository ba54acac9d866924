"""The default method: learned seeds and the walk on the working grid, then outlines at full size."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.grid import reduce_frames
from cleanplate.media.recording import Frame
from cleanplate.plate.background import Background, View
from cleanplate.subtract.absorption import Absorption
from cleanplate.subtract.active_tiles import ActiveTiles, AllTiles, find_active_tiles
from cleanplate.subtract.changes import changed_blocks
from cleanplate.subtract.features import Pair, compare, extra_noise
from cleanplate.subtract.full_size import Cells, interpolate, refine
from cleanplate.subtract.graph import build_graph
from cleanplate.subtract.network.layers import load_filters, shipped_weights
from cleanplate.subtract.network.unet import SHADOW
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.regions import whole_regions
from cleanplate.subtract.result import Result
from cleanplate.subtract.seeds import REACH, SURE, learned_seeds, logits_of, with_plain_evidence
from cleanplate.subtract.segmenter import Segmenter

SIGMA, RESTART = 45.0, 0.23
_SQUARED_LEVELS_PER_LAB = 2.55**2
_STAY = 0.1  # `Graph.stay`.


class Evidence(NamedTuple):
    """What the network makes of some frames, each by itself."""

    frames: Sequence[Frame]
    stored: DeviceArray
    view: View
    tiles: ActiveTiles | AllTiles
    change: DeviceArray
    """`Comparison.change`, within the tiles."""
    contrast: DeviceArray
    logits: DeviceArray
    """(n, classes, h, w), over the whole grid."""


class AutomaticSegmenter(Segmenter[Evidence]):
    """With `absorption`, it must be given frames in order, and they must have times."""

    def __init__(
        self,
        device: Device,
        background: Background,
        options: MaskOptions,
        roi: Array | None,
        absorption: Absorption | None = None,
    ) -> None:
        super().__init__(options, roi)
        self._background, self._absorption = background, absorption
        self._stored_plate, self._planes = device.stack([background.image]), device.put(background.planes)
        self._filters = load_filters(device, shipped_weights())

    def weigh(self, device: Device, frames: Sequence[Frame]) -> Evidence:
        background, stored = self._background, device.stack([frame.image for frame in frames])
        small = reduce_frames(device, stored, background.factor, background.levels)
        view = background.view(device, self._planes, small)
        if self._absorption:
            self._absorption.excuse(
                device, small, np.array([frame.time for frame in frames], float), self._planes, view
            )
        pair, light = Pair(small, view.planes, view.light), view.light
        tiles: ActiveTiles | AllTiles = AllTiles()
        if device.name == "cpu":
            changed = changed_blocks(
                device, pair, extra_noise(light, background), max(self._options.sensitivity, 1)
            )
            tiles = find_active_tiles(changed.max(axis=0), small.shape[2:])
        pair = Pair(
            tiles.squeeze(small),
            tiles.squeeze(view.planes),
            light._replace(gains=tiles.squeeze(light.gains, 1)),
        )
        compared = compare(device, pair, background)
        logits = with_plain_evidence(device, logits_of(device, self._filters, compared.features), compared)
        return Evidence(
            frames, stored, view, tiles, compared.change, compared.contrast, tiles.spread(logits, -4 * SURE)
        )

    def decide(
        self, device: Device, own: Evidence, before: Sequence[Evidence], after: Sequence[Evidence]
    ) -> list[Result]:
        background, options, factor = self._background, self._options, self._background.factor
        graph = build_graph(device, own.change, (options.sigma or SIGMA) * _SQUARED_LEVELS_PER_LAB)
        seeds = self._seeds(device, own, before, after)
        scores = device.get(
            self._decide(device, graph._replace(stay=_STAY), seeds, options.restart or RESTART)
        )
        masks = own.tiles.spread(whole_regions(scores), False)
        if factor > 1:
            cells = Cells(masks, own.tiles.spread(own.contrast, 0))
            masks = refine(device, own.stored, self._stored_plate, background, own.view, cells)
        results = []
        for n, (frame, mask) in enumerate(zip(own.frames, masks, strict=True)):
            shadow, one = None, slice(n, n + 1)
            if options.shadows != "background":
                shaded = interpolate(device.get(own.logits[n][SHADOW]), factor, mask.shape) > 0
                mask, shadow = (mask, shaded & ~mask) if options.shadows == "label" else (mask | shaded, None)
            score = partial(_full_score, own.tiles, scores[n], factor, mask.shape)
            empty = partial(background.render, own.view.motion.of(one), own.view.light.of(one))
            results.append(self._result(frame, mask, factor, shadow, score, empty))
        return results

    def _seeds(
        self, device: Device, own: Evidence, before: Sequence[Evidence], after: Sequence[Evidence]
    ) -> DeviceArray:
        logits = [it.logits[n] for it in (*before, own, *after) for n in range(len(it.frames))]
        count, _, height, width = own.logits.shape
        seeds = device.empty((count, 1, height, width))
        for n in range(count):
            at = n + sum(len(it.frames) for it in before)
            neighbours = logits[max(at - REACH, 0) : at] + logits[at + 1 : at + 1 + REACH]
            learned_seeds(device, logits[at], neighbours, self._options.sensitivity, seeds[n])
        return own.tiles.squeeze(seeds).reshape(own.contrast.shape)


def _full_score(tiles: ActiveTiles | AllTiles, score: Array, factor: int, shape: tuple[int, ...]) -> Array:
    return interpolate(tiles.spread(score, -1), factor, shape)
