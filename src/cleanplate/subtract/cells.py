"""Masks on the working grid: comparison, seeds, the walk, and whole regions."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.register.light import Light
from cleanplate.subtract.absorption import excuse
from cleanplate.subtract.active_tiles import ActiveTiles, find_active_tiles
from cleanplate.subtract.compare import changed_blocks, compare
from cleanplate.subtract.contact_shadows import cut_contact_shadows
from cleanplate.subtract.deciders import Decider
from cleanplate.subtract.graph import build_graph
from cleanplate.subtract.model import Model
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.regions import BRIGHTNESS, LABEL, cell_flags, keep_whole_objects
from cleanplate.subtract.seeds import BACKGROUND_SEED, automatic_seeds
from cleanplate.subtract.shadows import cast_shadows

_SQUARED_LEVELS_PER_LAB = 2.55**2
_STAY = 0.003


class Cells(NamedTuple):
    """Arrays are (n, h, w)."""

    masks: Array
    shadows: Array | None
    scores: list[Callable[[], Array]]
    contrast: DeviceArray
    peak: DeviceArray


class CellLabeller(NamedTuple):
    model: Model
    options: MaskOptions
    decide: Decider

    def everywhere(
        self,
        device: Device,
        frames: DeviceArray,
        planes: DeviceArray,
        light: Light,
        joined: DeviceArray | None,
    ) -> Cells:
        """`planes` and `light` are those of a `View`, and `joined` is from `Absorption.watch`."""
        model, options = self.model, self.options
        scene = model.shadow, model.background.white, options.sensitivity
        compared = compare(device, frames, planes, light, self._extra_noise(light), *scene)
        if joined is not None:
            excuse(device, joined, compared)
        seeds = automatic_seeds(device, compared, planes)
        sigma = (options.sigma or model.sigma) * _SQUARED_LEVELS_PER_LAB
        graph = build_graph(device, compared.colour, sigma, compared.change)._replace(stay=_STAY)
        scores = self.decide(device, graph, seeds.values, options.restart or model.restart)

        flags = cell_flags(device, scores, seeds.proof, compared)
        masks = flags[:, LABEL].astype(bool)
        for mask, own in zip(masks, flags, strict=True):
            cut_contact_shadows(mask, own[BRIGHTNESS])
            keep_whole_objects(mask, own)
        shadows = (
            None if options.shadows == "background" else cast_shadows(masks, flags[:, BRIGHTNESS], light)
        )
        return Cells(
            masks, shadows, [score.view for score in device.get(scores)], compared.contrast, seeds.peak
        )

    def where_changed(
        self, cpu: Device, frames: Array, planes: Array, light: Light, joined: Array | None
    ) -> Cells:
        """The same, from only the rows and columns that need it. A GPU gains more from whole batches."""
        shape = frames.shape[2:]
        changed = changed_blocks(
            cpu, frames, planes, light, self._extra_noise(light), self.options.sensitivity
        )
        masks = np.zeros((len(frames), *shape), bool)
        shadows = None if self.options.shadows == "background" else np.zeros_like(masks)
        contrast, peak = (
            np.zeros((2, *masks.shape), np.float32) if self.model.background.factor > 1 else (None, None)
        )
        scores: list[Callable[[], Array]] = []
        for n in range(len(frames)):
            tiles, one = find_active_tiles(changed[n]), slice(n, n + 1)
            own_light = light.of(one)._replace(gains=tiles.squeeze(light.gains[one], 1))
            own_planes = tiles.squeeze(planes[one] if len(planes) > 1 else planes)
            own_joined = None if joined is None else tiles.squeeze(joined[one])
            part = self.everywhere(cpu, tiles.squeeze(frames[one]), own_planes, own_light, own_joined)
            for whole, squeezed in (
                (masks, part.masks),
                (shadows, part.shadows),
                (contrast, part.contrast),
                (peak, part.peak),
            ):
                if whole is not None and squeezed is not None:
                    tiles.spread(squeezed[0], whole[n])
            scores.append(partial(_spread_score, tiles, part.scores[0](), shape))
        return Cells(masks, shadows, scores, contrast, peak)

    def _extra_noise(self, light: Light) -> Array:
        """Cameras turn their gain up in the dark."""
        return np.maximum(light.noise - 2 * self.model.background.block_noise, 0)


def _spread_score(tiles: ActiveTiles, score: Array, shape: tuple[int, ...]) -> Array:
    whole = np.full(shape, -BACKGROUND_SEED)
    tiles.spread(score, whole)
    return whole
