"""Who is in a scene, and where each of them is at a time from 0 to 1."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from training.scenes import shapes
from training.scenes.dice import Dice
from training.scenes.sprites import Look, Shape, Sprite, draw
from training.scenes.textures import LUMA, Picture, blurred, colour

Path = Callable[[float], np.ndarray | None]
"""An affine map from a sprite to the frame, or nothing while the subject is away."""
UPRIGHT: dict[Shape, float] = {
    shapes.person: 10,
    shapes.vehicle: 2,
    shapes.car: 1.5,
    shapes.quadruped: 2,
    shapes.boat: 1,
    shapes.blob: 3,
    shapes.sprig: 2.5,
}
TRAFFIC: dict[Shape, float] = {shapes.car: 8, shapes.vehicle: 1, shapes.person: 2}
AFLOAT: dict[Shape, float] = {shapes.boat: 4, shapes.quadruped: 3, shapes.blob: 3, shapes.person: 2}
FROM_ABOVE: dict[Shape, float] = {shapes.rodent: 4, shapes.insect: 2, shapes.fish: 3, shapes.blob: 2}


class Actor(NamedTuple):
    sprites: list[Sprite]
    path: Path
    look: Look


def cast(dice: Dice, ground: Picture, kinds: dict[Shape, float], resting: float) -> list[Actor]:
    """`resting` is the share of them that stay in one place for long."""
    side, usual, from_above = len(ground), dice.pick(kinds), kinds is FROM_ABOVE
    size = dice.scale(*dice.pick({(4, 14): 1.1, (12, 50): 3.7, (45, 130): 5, (120, 2 * side): 1.3}))
    size *= 1.5 if usual is shapes.car else 1  # It fills less of its square.
    if from_above and dice.chance(0.3):
        size = dice.between(70, 260)
    if kinds is TRAFFIC and dice.chance(0.45):
        size = dice.scale(9, 35)
    if usual is shapes.sprig:
        size = dice.between(0.7, 2.2) * side
    count = int(dice.scale(1.6, np.clip(4 * side / size, 8 if usual is shapes.sprig else 4, 14)))
    alike, lane = dice.chance(0.7 if from_above or usual is shapes.sprig else 0.1), _lane(dice, side, size)
    crowded, actors, abreast = dice.chance(0.6 if kinds is TRAFFIC else 0.3), [], dice.scale(0.3, 1.2)
    first = _look(dice, ground, usual, size, from_above)
    for _ in range(count):
        shape, own = (usual if dice.chance(0.8) else dice.pick(kinds)), size * dice.scale(0.7, 1.4)
        own *= dice.scale(0.15, 1) if dice.chance(0.15) else 1
        look = first._replace(size=own) if alike else _look(dice, ground, shape, own, from_above)
        sprites = draw(dice, look)
        # A crowd is the same few sprites, many times over.
        for _ in range(dice.whole(1, int(np.clip(1.5 * side / size, 1, 9))) if crowded else 1):
            route = (
                (lane[0] + dice.normal(2) * size * abreast, lane[1]) if crowded else _lane(dice, side, size)
            )
            actors.append(
                Actor(sprites, _path(dice, route, own, from_above or shape is shapes.sprig, resting), look)
            )
    return actors


def _look(dice: Dice, ground: Picture, shape: Shape, size: float, from_above: bool) -> Look:
    body, opacity, blur = colour(dice), 1.0, 0.0
    if from_above and dice.chance(0.6):
        body = colour(dice, 0.3) * dice.scale(0.15, 1)
    if shape is shapes.sprig and dice.chance(0.6):  # Against the light.
        body = np.exp(0.3 * dice.normal(3)) * dice.between(0.08, 0.4)
    if dice.chance(0.15):  # Camouflage.
        body = ground[dice.whole(0, len(ground) - 1), dice.whole(0, len(ground) - 1)] * np.exp(
            dice.around(0.3) + 0.04 * dice.normal(3)
        )
    if from_above and dice.chance(0.5 if shape is shapes.fish else 0.1):
        body, opacity = body * dice.between(0, 0.6), dice.scale(0.06, 0.7)
    if dice.chance(0.7 if shape is shapes.sprig else 0.35 if from_above else 0.15):
        blur = size * dice.scale(0.003, 0.015 if from_above else 0.035)
    plain = dice.chance(
        0.8 if from_above or shape is shapes.sprig else 0.35 if shape is shapes.blob else 0.12
    )
    smear = min(size * dice.between(0.02, 0.15), 14) if dice.chance(0.2) else 0
    return Look(shape, size, body.astype(np.float32), plain, opacity, blur, smear)


def _lane(dice: Dice, side: int, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Its middle, and from there to its end."""
    angle = dice.around(0.4) if dice.chance(0.5) else dice.around(np.pi)
    middle = np.array([dice.between(0.1, 0.9), dice.between(0.1, 0.9)]) * side
    return middle, np.array([np.cos(angle), np.sin(angle)]) * (side + size) * 0.5


def _path(dice: Dice, lane: tuple[np.ndarray, np.ndarray], size: float, turns: bool, resting: float) -> Path:
    middle, along = lane
    # Most cross the picture many times between samples. Some hardly move, and some rest.
    pace, start = (
        dice.pick({dice.between(3, 30): 6, dice.scale(0.8, 8) * size / np.hypot(*along): 2}),
        dice.between(0.3, 1.7),
    )
    rests = dice.between(0.2, 0.75 + resting / 2) if dice.chance(resting) else 0
    present, tilt, mirror = (
        dice.between(0.3, 2),
        dice.around(0.5 if dice.chance(0.3) else 0.05),
        dice.pick({1: 1, -1: 1}),
    )
    shear, spin, growth = dice.around(0.25) * dice.chance(0.3), dice.around(20) * turns, dice.around(0.4)

    def at(time: float) -> np.ndarray | None:
        moved = max(time - rests, 0)
        if moved and not dice.chance(present):
            return None
        way, angle = (start + pace * moved) % 2 - 1, tilt + spin * (moved + start)
        cos, sin = np.cos(angle), np.sin(angle)
        turned = np.array([[cos, -sin], [sin, cos]]) @ [[mirror, shear], [0, 1]] * np.exp(growth * way)
        return np.column_stack([turned, middle + along * way])

    return at


def swarm(dice: Dice, ground: Picture) -> Callable[[Picture, float], tuple[Picture, Picture]]:
    """Up to thousands of specks. Gives a frame with them, and what they cover."""
    side, radius = len(ground), dice.scale(0.8, 4.5)
    count = int(
        max(1, dice.scale(*dice.pick({(0.0005, 0.02): 1, (0.01, 0.15): 2})) * side**2 / (np.pi * radius**2))
    )
    start, speed = (
        dice.random.uniform(0, 2 * side, (count, 2)),
        dice.normal(count, 2) * dice.scale(12 * radius, 600),
    )
    strength = np.exp(-np.abs(dice.normal(count)) * dice.scale(0.01, 0.6)) * dice.pick(
        {1: 1, dice.scale(0.25, 1): 1, dice.scale(0.08, 0.3): 1.5}
    )
    disc, soft = np.zeros((4 * int(radius) + 7,) * 2, np.float32), dice.between(0.3, 2) * dice.chance(0.7)
    cv2.ellipse(
        disc, ((len(disc) // 2,) * 2, (4 * radius, 4 * radius * dice.between(0.6, 1)), dice.around(90)), 1, -1
    )
    tone = np.float32(
        dice.between(0, 0.2) if (ground @ LUMA).mean() > dice.between(0.1, 0.6) else dice.between(0.7, 1)
    )

    def at(picture: Picture, time: float) -> tuple[Picture, Picture]:
        y, x = ((start + speed * time) % (2 * side)).astype(int).T
        spots = np.zeros((2 * side, 2 * side, 2), np.float32)
        spots[y, x, 0], spots[y, x, 1] = strength, 1
        spots = cv2.resize(
            cv2.filter2D(spots, -1, disc).clip(0, 1), (side, side), interpolation=cv2.INTER_AREA
        )
        return picture + (tone - picture) * blurred(spots[..., 0].copy(), soft)[..., None], spots[..., 1]

    return at
