"""Which sample to trust at each cell of a coarse grid."""

import math
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.colour import PEDESTAL
from cleanplate.imaging.levels import WHITE
from cleanplate.imaging.regions import labelled
from cleanplate.plate.estimate.costs import Evidence, weigh_evidence
from cleanplate.plate.estimate.fusion import fuse
from cleanplate.plate.estimate.hints import Hint, hint_costs
from cleanplate.solvers.belief import least_energy_labels

# The weights of what speaks against a sample at a cell.
_RARITY, _MOTION, _SHADOW, _OUTLINE, _FORBIDDEN = 2, 1.5, 3, 3.5, 100
_SEAM, _SEAM_CAP = 0.9, 90  # For each level of a step between two samples, and the most levels that count.
_LASTING = 2.5  # Texture matches from which a look is not rare.
_STILL, _MOVING, _FASTEST = 2, 3, 10  # Levels of change from a frame to its follower.
_LABELS = 15  # Candidates that belief propagation keeps at a cell.
_CLOSE = 0.1  # A proposal that missed winning by less than this share of its rim leaves a doubt.


class Labelling(NamedTuple):
    labels: Array
    """(rows, columns)."""
    costs: Array
    """(n, rows, columns): what speaks against each sample at each cell."""
    doubtful: Array
    """bool, (rows, columns): where another sample came close."""


def label(
    device: Device, pictures: Array, followers: Array | None, excluded: Array, hints: list[Hint]
) -> Labelling:
    """`pictures`, (n, channels, rows, columns), are registered and evenly lit. `excluded` never wins."""
    pictures = _brighten_shadows(pictures)
    evidence = weigh_evidence(device, pictures, None if followers is None else _brighten_shadows(followers))
    costs = _costs(evidence, excluded, hints)

    channels = pictures.shape[1]
    unary = (costs + _OUTLINE * evidence.rims) * np.float32(channels / _SEAM)
    first = least_energy_labels(device, unary, pictures, _LABELS, _SEAM_CAP * channels)
    difference = np.maximum(costs - labelled(costs, first), 0)
    winner, closeness = fuse(device, labelled(pictures, first), pictures, difference)
    labels = np.where(winner < 0, first, winner)
    return Labelling(labels, costs.clip(0, _FORBIDDEN / 4), closeness < _CLOSE)


def _brighten_shadows(pictures: Array) -> Array:
    """A square root, so that dark trousers before a dark desk do not pass for the same thing."""
    darkest, brightest = math.sqrt(PEDESTAL), math.sqrt(WHITE + PEDESTAL)
    return np.asarray(
        (np.sqrt(pictures.clip(0, 2 * WHITE) + PEDESTAL) - darkest)
        * np.float32(WHITE / (brightest - darkest))
    )


def _costs(evidence: Evidence, excluded: Array, hints: list[Hint]) -> Array:
    speed = np.clip(evidence.motion - _STILL, 0, _FASTEST) / _MOVING
    rarity = np.log(_LASTING / np.minimum(evidence.texture_matches, _LASTING))
    passing = _RARITY * rarity + _MOTION * np.log(1 + speed**2)
    forbidden = excluded + hint_costs(hints, 2 * passing < 1) if hints else excluded
    shadowed = np.minimum(2 * evidence.brighter / evidence.texture_matches, 1)
    return np.asarray(passing + _SHADOW * shadowed + np.float32(_FORBIDDEN) * forbidden)
