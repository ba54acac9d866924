"""Displacement fields for hand-held views of a deep scene, under which near and far things both line up."""

from collections.abc import Callable, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.regions import block_reduce, dilate, pool, spread
from cleanplate.register.displacement import Displacement, lucas_kanade_step, texture_of
from cleanplate.register.geometry import corner_shifts, has_moved
from cleanplate.register.warp import Motion, warp_pictures
from cleanplate.solvers.belief import least_energy_labels

BLOCK = 8
"""Cells of a thumbnail along the side of a block that has one shift."""
_REACH = 6  # Cells.
_SUBJECT = 12  # Levels by which a block's mean is off the background's if something stands there.
# Costs: of a block that matches nowhere, of each cell of shift, and of each by which neighbours differ.
_MISMATCH, _SHIFT, _TEAR = 100, 0.5, 10
_LABELS, _PROBES = 30, 2
_WORTHWHILE = 1.03  # How many times better the textures must match.


class Pair(NamedTuple):
    """Two views at one size."""

    fixed: Array
    """A texture."""
    moving: Array
    """A grey picture."""
    matrix: Array
    """From the first to the second."""
    block: float = BLOCK
    """In their pixels."""


def follow_parallax(
    device: Device,
    matrices: Array,
    pairs_of: Callable[[Device, int], Sequence[Pair]],
    trusted: Array,
    every: bool = False,
) -> Displacement | None:
    """None if `matrices`, (n, 3, 3), do as well alone for the two that moved most, or for `every` one.

    `trusted` is bool, (n, block rows, block columns). A subject that moves slowly must not be: it would be
    taken for near ground, held in one place, and stay in the plate.
    """

    def shifts_of(part: Device, k: int) -> Array | None:
        return find_shifts(part, pairs_of(part, k), trusted[k]) if has_moved(matrices[k]) else None

    # Parallax shows best where the camera went furthest, and a search of the rest would be slow.
    shape = [size * BLOCK for size in trusted.shape[1:]]
    order = np.argsort([-np.abs(corner_shifts(matrix, tuple(shape))).mean() for matrix in matrices]).tolist()
    probes = len(order) if every else _PROBES
    found = list(device.map(shifts_of, order[:probes]))
    if all(shifts is None for shifts in found):
        return None
    field = np.zeros((len(matrices), 2, *trusted.shape[1:]), np.float32)
    for k, shifts in zip(order, chain(found, device.map(shifts_of, order[probes:])), strict=True):
        field[k] = 0 if shifts is None else shifts
    return Displacement(field, BLOCK)


def blocks_with_subjects(images: Array, background: Array, banned: Array) -> Array:
    """bool, (n, block rows, block columns), judged by means, which a small shift hardly changes."""
    apart = np.abs(block_reduce(np.add, images - background, BLOCK)).max(axis=1) / BLOCK**2
    return np.asarray(dilate(apart > _SUBJECT, 1) | pool(banned, BLOCK))


def find_shifts(device: Device, pairs: Sequence[Pair], trusted: Array) -> Array | None:
    """One frame's `Displacement.shifts`, if it gains from them. `pairs` run from coarse to fine."""

    def placed(pair: Pair, shifts: Array) -> Array:
        motion = Motion(pair.matrix[None], Displacement(shifts[None], pair.block))
        return texture_of(
            device.get(warp_pictures(device, device.put(pair.moving[None, None]), motion))[0, 0]
        )

    coarsest, finest, flat = pairs[0], pairs[-1], np.zeros((2, *trusted.shape), np.float32)
    plain = [placed(pair, flat) for pair in pairs]
    shifts = spread(_search(device, coarsest.fixed, plain[0], trusted))
    for pair in (coarsest, coarsest, *pairs):
        shifts += lucas_kanade_step(pair.fixed, placed(pair, shifts), trusted, pair.block)
    before, after = (np.mean(finest.fixed * texture) for texture in (plain[-1], placed(finest, shifts)))
    return shifts if after > _WORTHWHILE * abs(before) else None


def _search(device: Device, fixed: Array, moving: Array, trusted: Array) -> Array:
    """The shifts by whole cells under which blocks match and neighbours agree."""
    (rows, columns), padded = fixed.shape, np.pad(moving, _REACH)
    steps = np.array(list(product(range(2 * _REACH + 1), repeat=2)))
    likeness = np.array(
        [block_reduce(np.add, fixed * padded[y : y + rows, x : x + columns], BLOCK) for x, y in steps]
    )
    matched = np.square(np.clip(likeness / BLOCK**2, 0, 1)) * trusted
    costs = _MISMATCH * (1 - matched) + _SHIFT * np.abs(steps - _REACH).sum(axis=1)[:, None, None]
    places = np.broadcast_to(_TEAR * steps[..., None, None], (len(steps), 2, *trusted.shape))
    labels = least_energy_labels(device, costs, places, _LABELS)
    return np.asarray(np.moveaxis(steps[labels] - _REACH, 2, 0) / BLOCK, np.float32)
