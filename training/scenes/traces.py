"""What subjects do to the scene around them, and is not subject: shadows, reflections, lamps and wakes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from training.scenes import shapes
from training.scenes.cast import Actor
from training.scenes.dice import Dice
from training.scenes.sprites import Sprite, placed
from training.scenes.textures import Picture, blurred, fractal, mixed, noise, step


class Pose(NamedTuple):
    actor: Actor
    sprite: Sprite
    matrix: np.ndarray

    def from_feet(self, linear: Sequence[Sequence[float]]) -> np.ndarray:
        """The matrix, followed by a linear map about the place where the subject stands."""
        feet, after = self.matrix @ [0, 0.47 * self.actor.look.size, 1], np.array(linear)
        return np.column_stack([after @ self.matrix[:, :2], feet + after @ (self.matrix[:, 2] - feet)])

    def moved(self, shift: np.ndarray) -> np.ndarray:
        return self.matrix + np.column_stack([np.zeros((2, 2)), shift * self.actor.look.size])


class _Lamp(NamedTuple):
    linear: list[list[float]]
    shift: np.ndarray | None
    """For a shadow on a wall, or on the floor seen from above."""
    depth: Picture
    softness: float
    """As a share of the subject's size."""


class Traces:
    def __init__(self, dice: Dice, side: int, from_above: bool, water: bool) -> None:
        self._dice, self._side = dice, side
        count = 0 if water else dice.pick({0: 2, 1: 6.5, 2: 1.5})
        self._lamps = [_lamp(dice, from_above, hard=k == 0 and dice.chance(0.6)) for k in range(count)]
        self._contact = dice.between(0.4, 0.95) * dice.chance(0.65) * (not from_above)
        self._footprint = dice.between(0.12, 0.45), dice.around(0.2), dice.chance(0.6)
        self._halo = dice.between(-0.08, 0.25) * dice.chance(0.35), dice.scale(0.05, 0.4)
        mirrors = dice.chance(0.7 if water else 0.35 if from_above else 0.22)
        self._mirror = dice.scale(0.06, 0.6 if water else 0.4) * mirrors, dice.scale(0.6, 4), from_above
        self._headlights = dice.scale(0.1, 1.5) * dice.chance(0.07), dice.normal(2)
        self._wake = dice.between(0.3, 1) * (water and dice.chance(0.4))

    def __call__(self, picture: Picture, poses: list[Pose]) -> tuple[Picture, Picture]:
        """Also gives the share of the light that shadows take. A car has its shadow in its sprite."""
        light, poses = np.ones_like(picture), [it for it in poses if it.actor.look.shape is not shapes.car]
        if not poses:
            return picture, 1 - light[..., 1]
        size = float(np.median([pose.actor.look.size for pose in poses]))
        for lamp in self._lamps:
            matrices = [
                it.from_feet(lamp.linear) if lamp.shift is None else it.moved(lamp.shift) for it in poses
            ]
            light *= (
                1 - lamp.depth * blurred(self._cover(poses, matrices), 0.4 + lamp.softness * size)[..., None]
            )
        if self._contact:
            light *= 1 - self._contact * blurred(self._underneath(poses), 0.5 + 0.02 * size)[..., None]
        shadow = 1 - light[..., 1]
        if self._halo[0]:
            near = blurred(self._cover(poses, [pose.matrix for pose in poses]), 1 + self._halo[1] * size)
            light *= 1 - self._halo[0] * near[..., None]
        if self._headlights[0]:
            beams = self._cover(poses, [pose.moved(self._headlights[1]) for pose in poses])
            light *= 1 + self._headlights[0] * blurred(beams, 1 + size / 5)[..., None]
        picture = self._reflected(picture * light, poses) if self._mirror[0] else picture * light
        return self._with_wakes(picture, poses) if self._wake else picture, shadow

    def _cover(self, poses: list[Pose], matrices: list[np.ndarray]) -> Picture:
        cover = np.zeros((self._side, self._side), np.float32)
        for pose, matrix in zip(poses, matrices, strict=True):
            if found := placed(pose.sprite.paint[..., 3].copy(), matrix, self._side):
                cover[found[0]] = np.maximum(cover[found[0]], found[1])
        return cover

    def _underneath(self, poses: list[Pose]) -> Picture:
        cover, (depth, aside, square) = np.zeros((self._side, self._side), np.float32), self._footprint
        for actor, _, matrix in poses:
            wide, size = actor.look.shape is shapes.vehicle, actor.look.size * np.hypot(*matrix[:, 1])
            feet, angle = (
                matrix @ [0, 0.47 * actor.look.size, 1],
                np.degrees(np.arctan2(matrix[1, 0], matrix[0, 0])),
            )
            if not wide:
                cv2.ellipse(cover, (feet.tolist(), (size * 0.35, size * 0.08), angle), 0.5, -1)
                continue
            box = (
                (feet + np.array([aside * size, 0])).tolist(),
                (size * 0.9, size * depth),
                angle + 40 * aside,
            )
            if square:
                cv2.fillConvexPoly(cover, cv2.boxPoints(box).astype(np.int32), 1)
            else:
                cv2.ellipse(cover, box, 1, -1)
        return cover

    def _reflected(self, picture: Picture, poses: list[Pose]) -> Picture:
        (strength, softness, sideways), layer = (
            self._mirror,
            np.zeros((self._side, self._side, 4), np.float32),
        )
        for pose in poses:
            matrix = pose.moved(np.array([0.5, 0.2])) if sideways else pose.from_feet([[1, 0], [0, -1]])
            fade = np.linspace(0.1, 1, len(pose.sprite.paint), dtype=np.float32)[:, None, None]
            if found := placed(pose.sprite.paint * fade, matrix, self._side):
                layer[found[0]] = found[1] + layer[found[0]] * (1 - found[1][..., 3:])
        ripples = 1 + 0.25 * noise(self._dice, self._side, 2, 4)
        layer = blurred(layer, softness) * (strength * ripples * (0.7 if sideways else 1))[..., None]
        return np.asarray(picture * (1 - layer[..., 3:]) + layer[..., :3])

    def _with_wakes(self, picture: Picture, poses: list[Pose]) -> Picture:
        matrices = [pose.from_feet([[2.2, 0], [0, 0.3]]) for pose in poses]
        for matrix, pose in zip(matrices, poses, strict=True):
            matrix[0, 2] += pose.matrix[0, 0] * pose.actor.look.size
        churn = blurred(self._cover(poses, matrices), 2)
        foam = step(churn - 0.5 + 0.3 * fractal(self._dice, self._side, 1, 3), 0.7) * step(churn - 0.15, 0.3)
        return mixed(picture, np.float32(0.95), foam * self._wake)


def _lamp(dice: Dice, from_above: bool, hard: bool) -> _Lamp:
    linear = [[1, dice.around(1.5)], [dice.around(0.15), dice.pick({1: 1, -1: 1}) * dice.between(0.2, 1.1)]]
    shift = (
        dice.normal(2) * dice.scale(0.04, 0.25) if from_above or dice.chance(0.15 if hard else 0.4) else None
    )
    depth = dice.between(0.25, 0.55 if from_above else 0.88) if hard else dice.between(0.06, 0.45)
    # The sky lights a shadow blue, and a room lights it warm.
    left = (1 - depth) ** (1 + np.float32([1, 0.1, -1]) * dice.between(-0.12, 0.25) * dice.chance(0.7))
    return _Lamp(linear, shift, 1 - left, dice.scale(0.002, 0.02) if hard else dice.scale(0.02, 0.15))
