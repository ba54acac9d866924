"""Training examples: generated clips, put through the product's own plate and features."""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.compute import open_device
from cleanplate.imaging.grid import reduce_frames
from cleanplate.imaging.levels import AS_STORED
from cleanplate.imaging.thumbnails import make_thumbnails
from cleanplate.plate.background import Background, learn_background
from cleanplate.plate.estimate.composite import plate_from_frames
from cleanplate.subtract.features import FINE, LIMIT, Pair, compare
from training.scenes import Clip, make_clip
from training.scenes.dice import Dice
from training.scenes.textures import blurred, step

SIDE = 192
FRAMES = 7
"""That are kept of each scene."""
FEATURE_STEP, LABEL_STEP, WEIGHT_STEP = float(LIMIT) / 127, 1 / 255, 1 / 32
_SHADED = 0.12  # The share of the light that a shadow takes at its rim.


class Examples(NamedTuple):
    """Folded, and in steps of the sizes above."""

    features: np.ndarray
    """int8, (FRAMES, SIDE / 2, SIDE / 2, channels)."""
    labels: np.ndarray
    """uint8, (FRAMES, SIDE / 2, SIDE / 2, 3 × 4): subject, shadow, and how much each cell counts."""


def stored_examples(folder: Path, seed: int, scene: int) -> Examples:
    """Made only the first time."""
    path = folder / f"{seed}-{scene}.npz"
    if not path.exists():
        np.savez(
            unfinished := path.with_suffix(f".{os.getpid()}.npz"), **make_examples(seed, scene)._asdict()
        )
        unfinished.replace(path)
    with np.load(path) as stored:
        return Examples(**stored)


def make_examples(seed: int, scene: int) -> Examples:
    cv2.setNumThreads(1)
    dice, cpu = Dice(seed, scene), open_device("cpu", 1)
    # A photo or two, or a live camera's first frames; a burst; or a video's samples.
    sampled = dice.pick({1: 0.6, dice.whole(2, 8): 1.2, dice.whole(12, 16): 6.5, dice.whole(20, 32): 1.7})
    given = dice.chance(0.15)  # As a user gives a plate, or a live camera keeps its own.
    clip = make_clip(dice, SIDE, max(sampled + dice.whole(0, 3), FRAMES + 1), given)
    background = _learn(clip.frames[:sampled], given)
    chosen = len(clip.frames) - 1 - np.sort(dice.random.permutation(len(clip.frames) - 1)[:FRAMES])
    small = reduce_frames(cpu, np.stack(clip.frames)[chosen], 1, background.levels)
    view = background.view(cpu, background.planes, small)
    features = compare(cpu, Pair(small, view.planes, view.light), background).features
    hidden = _in_the_plate(clip, sampled, background.image)
    labels = [_labels(clip.subjects[k], clip.shadows[k], hidden[k]) for k in chosen]
    return Examples(
        np.rint(folded(features, FINE) / FEATURE_STEP).astype(np.int8, order="C"), folded(np.array(labels), 3)
    )


def folded(planes: np.ndarray, fine: int) -> np.ndarray:
    """The channels that `Layers.fold` gives, on the last axis. For even sizes."""
    corners = [
        planes[:, k, y::2, x::2]
        for k in range(planes.shape[1])
        for y, x in np.ndindex(2, 2)
        if k < fine or x == y == 0
    ]
    return np.stack(corners, axis=-1)


def _learn(samples: list[np.ndarray], first_is_plate: bool) -> Background:
    cpu, plate, registration = open_device("cpu", 1), samples[0], None
    if len(samples) > 1 and not first_is_plate:
        plate, found = plate_from_frames(cpu, samples, AS_STORED)
        registration = found.registration
    return learn_background(
        cpu, plate, make_thumbnails(cpu, np.stack(samples), range(len(samples)), AS_STORED), registration
    )


def _in_the_plate(clip: Clip, sampled: int, plate: np.ndarray) -> np.ndarray:
    """Where each frame has a subject that the plate has too. Nothing could find it."""
    alike = np.array(
        [np.atleast_3d(cv2.absdiff(frame, plate)).sum(axis=2, dtype=np.uint16) for frame in clip.frames]
    )
    alike = alike < 12 * np.atleast_3d(plate).shape[2]
    taken = alike & (np.array(clip.subjects) > 0.2)
    return np.asarray(taken & (taken[:sampled].sum(axis=0) > 0.6 * alike[:sampled].sum(axis=0)))


def _labels(cover: np.ndarray, shadow: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    # A cell is subject if about half of it is covered, or less where the subject is thinner than a cell.
    subject = step(cover - (1.3 * blurred(cover, 2.5) + 0.12).clip(0.22, 0.45), 0.25)
    gaps = cv2.morphologyEx(subject, cv2.MORPH_BLACKHAT, np.ones((3, 3)))
    thin = cv2.morphologyEx(subject, cv2.MORPH_TOPHAT, np.ones((3, 3)))
    weight = (1 + 2 * (np.abs(subject - blurred(subject, 3)) + gaps + thin)) * ~hidden
    planes = (
        subject / LABEL_STEP,
        step(shadow - _SHADED, 0.08) * (1 - subject) / LABEL_STEP,
        weight / WEIGHT_STEP,
    )
    return np.rint(planes).astype(np.uint8)
