"""Subjects as small pictures that can be laid on a frame."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from training.scenes import shapes
from training.scenes.dice import Dice
from training.scenes.textures import Picture, blurred, colour, dead_leaves, fractal, noise, pattern

Shape = Callable[[shapes.Pen, Dice, Dice], None]
_POSES = 3


class Sprite(NamedTuple):
    paint: Picture
    """RGB times opacity, and opacity."""
    cover: Picture
    """The share of each pixel that is subject, however clear that is."""


class Look(NamedTuple):
    shape: Shape
    size: float
    """Of its square, in pixels."""
    colour: Picture
    """Of its body."""
    one_colour: bool
    opacity: float
    blur: float
    """Out of focus, in pixels."""
    smear: float
    """Motion blur, in pixels."""


def draw(dice: Dice, look: Look) -> list[Sprite]:
    """One subject in a few poses."""
    side, build = int(np.clip(3 * look.size, 32, 200)), dice.seed()
    palette, shading = _palette(dice, look), _shading(dice, side, look.one_colour)
    print_ = (
        _print(dice, side)
        if not look.one_colour and dice.chance(0.1 if look.shape is shapes.car else 0.4)
        else None
    )
    roundness, lamp = dice.scale(0.02, 0.7), dice.normal(2)
    sprites = []
    for _ in range(_POSES):
        look.shape(pen := shapes.Pen(side), Dice(build), dice)
        paint, cover = palette[pen.parts], ((pen.parts > 0) & (pen.parts != shapes.SHADE)).astype(np.float32)
        if print_ is not None:
            paint[..., :3] += (
                (print_[..., :3] - paint[..., :3]) * print_[..., 3:] * (pen.parts == shapes.BODY)[..., None]
            )
        down, across = np.gradient(blurred(cover, side / 25) * np.float32(side / 12))
        paint[..., :3] *= (shading * np.exp(roundness * (lamp[0] * down + lamp[1] * across)))[..., None]
        paint[..., :3] *= paint[..., 3:]
        sprites.append(Sprite(*(_photographed(plane, look) for plane in (paint, cover))))
    return sprites


def _palette(dice: Dice, look: Look) -> Picture:
    """RGBA for each part."""
    skin = np.float32([1, dice.between(0.68, 0.82), dice.between(0.55, 0.75)]) * dice.between(0.25, 0.95)
    lower = colour(dice, 0.5) * dice.between(0.3, 1)
    if look.one_colour:
        lower, skin = look.colour, (skin if dice.chance(0.3) else look.colour)
    # A thin tail is half lost against the floor.
    thin = look.opacity * (dice.between(0.2, 1) if look.shape is shapes.rodent else 1)
    dark = np.full(3, dice.between(0.01, 0.2))
    trim = look.colour if look.one_colour else colour(dice)
    colours = np.array(
        [np.zeros(3), look.colour, lower, skin, dark, trim, look.colour * dice.between(0.4, 1.1), np.zeros(3)]
    )
    opacity = [
        0,
        look.opacity,
        look.opacity,
        thin,
        max(look.opacity, 0.8),
        look.opacity,
        look.opacity,
        dice.between(0.3, 0.9),
    ]
    return np.column_stack([colours, opacity]).astype(np.float32)


def _shading(dice: Dice, side: int, plain: bool) -> Picture:
    """Folds, fur and gloss."""
    amount = dice.scale(0.005, 0.2) if plain else dice.scale(0.03, 0.4)
    return np.asarray(np.exp(amount * fractal(dice, side, dice.scale(2, 6), dice.scale(0.4, 2))))


def _print(dice: Dice, side: int) -> Picture:
    if dice.chance(0.5):
        return np.dstack(
            [np.broadcast_to(colour(dice), (side, side, 3)), pattern(dice, side) * dice.between(0.2, 1)]
        )
    return np.dstack([dead_leaves(dice, side), (noise(dice, side, side / 4) + dice.around(1)).clip(0, 1)])


def _photographed(plane: Picture, look: Look) -> Picture:
    size, margin = max(2, round(look.size)), int(2.5 * look.blur + look.smear / 2) + 2
    plane = cv2.resize(
        plane, (size, size), interpolation=cv2.INTER_AREA if size < len(plane) else cv2.INTER_LINEAR
    )
    plane = blurred(cv2.copyMakeBorder(plane, *[margin] * 4, cv2.BORDER_CONSTANT), look.blur)
    return cv2.blur(plane, (int(look.smear) | 1, 1)) if look.smear > 2 else plane


def placed(
    plane: Picture, matrix: np.ndarray, side: int, crisp: bool = False
) -> tuple[tuple[slice, slice], Picture] | None:
    """A plane under an affine map from its middle: its window in the frame, and its values there."""
    half = (len(plane) - 1) / 2
    reach = np.abs(matrix[:, :2]).sum(axis=1) * (half + 1)
    (left, top), (right, bottom) = (
        np.clip([matrix[:, 2] - reach, matrix[:, 2] + reach + 1], 0, side).astype(int).tolist()
    )
    if right <= left or bottom <= top:
        return None
    own = np.column_stack([matrix[:, :2], matrix @ [-half, -half, 1] - [left, top]])
    flags = cv2.INTER_NEAREST if crisp else cv2.INTER_LINEAR
    return np.s_[top:bottom, left:right], cv2.warpAffine(
        plane, own, (right - left, bottom - top), flags=flags
    )
