"""The patch tessellation of Colombari, Fusiello and Murino, as Xu and Huang summarise it.

The picture is covered by patches that overlap by half. At each place, frames that look alike are averaged
into candidates. The background grows from the best supported one, always by the candidate that continues
it most smoothly.
"""

import heapq

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Device
from cleanplate.imaging.levels import Levels
from cleanplate.plate.options import PlateOptions
from cleanplate.progress import track

_STEPS_ACROSS = 16  # Along the picture's shorter side. A patch is two steps wide.
_FAINTEST_NOISE = 2.0  # Levels.
_LOWEST_TENTH = 0.37  # Deviations below which a tenth of the means of three absolute normal values lie.
_ALIKE = 3.0  # Mean squared difference, in units of what noise alone gives.


def estimate(device: Device, frames: DeviceArray, levels: Levels, options: PlateOptions) -> Array:
    images = device.get(frames).reshape(*frames.shape[:3], -1)
    _, height, width, _ = images.shape
    step = max(2, min(height, width) // _STEPS_ACROSS)
    places = {
        (row, column): np.s_[row * step : (row + 2) * step, column * step : (column + 2) * step]
        for row, column in np.ndindex(max(1, -(-height // step) - 1), max(1, -(-width // step) - 1))
    }
    changes = np.abs(np.diff(images[:, ::4, ::4].astype(np.float32), axis=0))
    # Of a difference of frames. Subjects may make most of the changes, so only the smallest tenth is trusted.
    noise = max(float(np.quantile(changes.mean(axis=3), 0.1)) / _LOWEST_TENTH, _FAINTEST_NOISE / levels.gain)
    clusters = {
        place: _cluster(images[:, *window], _ALIKE * noise**2)
        for place, window in track(places.items(), "Clustering patches", len(places))
    }

    plate, filled = np.zeros(images.shape[1:], np.float32), np.zeros((height, width), bool)
    # The best supported place on the frontier goes next, so that doubtful ones are met from several sides.
    frontier = [min((-len(groups[0]), place) for place, groups in clusters.items())]
    reached = {frontier[0][1]}
    while frontier:
        _, (row, column) = heapq.heappop(frontier)
        window = places[row, column]
        candidates = [
            images[group, *window].mean(axis=0, dtype=np.float32) for group in clusters[row, column]
        ]
        chosen = _continue(plate[window], filled[window], candidates, noise)
        np.copyto(plate[window], chosen, where=~filled[window][..., None])
        filled[window] = True
        for place in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if place in places and place not in reached:
                reached.add(place)
                heapq.heappush(frontier, (-len(clusters[place][0]), place))
    return (
        (np.rint(plate) if images.dtype.kind == "u" else plate).astype(images.dtype).reshape(frames.shape[1:])
    )


def _cluster(patches: Array, limit: float) -> list[Array]:
    """Groups of frame numbers, largest first. A patch seen once counts only if none was seen twice."""
    flat = patches.reshape(len(patches), -1).astype(np.float32)
    alike = np.array([np.square(flat - patch).mean(axis=1) <= limit for patch in flat])
    groups, left = [], np.ones(len(flat), bool)
    while left.any():
        members = alike[np.argmax((alike & left).sum(axis=1) * left)] & left
        groups.append(np.flatnonzero(members))
        left &= ~members
    return [group for group in groups if len(group) > 1] or groups


def _continue(known: Array, filled: Array, candidates: list[Array], noise: float) -> Array:
    """Of the candidates that fit the overlap, the one with the weakest edges where they part from another."""
    if not filled.any():
        return candidates[0]
    misfits = np.array([np.square(candidate - known)[filled].mean() for candidate in candidates])
    best, *others = (candidates[k] for k in np.flatnonzero(misfits <= misfits.min() + _ALIKE * noise**2))
    for other in others:
        differs = np.abs(best - other).mean(axis=2) > 3 * noise
        if _edge_strength(other, differs) < _edge_strength(best, differs):
            best = other
    return best


def _edge_strength(patch: Array, region: Array) -> float:
    return float(sum(np.abs(np.diff(patch, axis=axis))[np.diff(region, axis=axis)].sum() for axis in (0, 1)))
