"""Light that changes. Each function rolls one kind, and gives what it does to a frame."""

import numpy as np

from training.scenes.dice import Dice
from training.scenes.stirring import Effect
from training.scenes.textures import LUMA, Picture, blurred, fractal, mixed, noise, region, slope, step


def _warmth(dice: Dice) -> Picture:
    """Exponents that give a gain a colour."""
    return 1 + np.float32([1, 0.1, -1]) * dice.between(-0.15, 0.35) + 0.03 * dice.normal(3)


def _sometimes(dice: Dice) -> float:
    """The share of the frames in which something happens."""
    return dice.pick({1.0: 1, dice.between(0.1, 0.6): 1})


def exposure(dice: Dice, ground: Picture) -> Effect:
    """With white balance, contrast and flare."""
    reach, often, tint = dice.scale(0.02, 0.7), _sometimes(dice), dice.scale(0.003, 0.08)
    curve, flare = dice.scale(0.01, 0.25) * dice.chance(0.5), dice.scale(0.005, 0.07) * dice.chance(0.4)

    def at(picture: Picture, time: float) -> Picture:
        if not dice.chance(often):
            return picture
        picture = picture.clip(0) ** float(np.exp(dice.around(curve))) if curve else picture
        return np.asarray(
            picture * np.exp(dice.between(-reach, 0.6 * reach) + tint * dice.normal(3)) + dice.around(flare)
        )

    return at


def clouds(dice: Dice, ground: Picture) -> Effect:
    """The sun comes and goes. What lies in shade does not change, so the outlines of shadows do."""
    side, depth, warmth = len(ground), dice.between(0.15, 0.8), _warmth(dice)
    sunlit: Picture = np.ones((side, side), np.float32)
    if dice.chance(0.5):
        sunlit = sunlit - region(dice, side) * dice.between(0.4, 1)
    if dice.chance(0.6):  # Each surface faces the sun in its own way.
        facing = np.sin(blurred(ground, 0.7) @ dice.normal(3) * dice.between(1, 4) + dice.around(3))
        sunlit = sunlit * (1 + dice.between(0.1, 0.6) * facing)
    grain, edge = dice.scale(40, 300), dice.scale(0.3, 4)

    def at(picture: Picture, time: float) -> Picture:
        covered = step(
            noise(dice, side, grain, 2) + 0.15 * noise(dice, side, grain / 4, 2) + dice.around(1.5), edge
        )
        return np.asarray(picture * np.exp((depth * sunlit * (0.4 - covered))[..., None] * warmth))

    return at


def lamp(dice: Dice, ground: Picture) -> Effect:
    side, often, warmth = len(ground), dice.between(0.1, 0.6), _warmth(dice)
    if dice.chance(0.3):
        pool = step(slope(dice, side) + dice.around(side / 3), dice.scale(1, 30)) * dice.between(0.1, 0.4)
    else:
        distance = np.hypot(*(slope(dice, side, angle) + dice.around(side / 2) for angle in (0, np.pi / 2)))
        pool = np.exp(-((distance / dice.scale(20, side)) ** 2)) * dice.between(0.15, 0.8)
    gain = np.exp(pool[..., None] * warmth * dice.pick({1: 3, -1: 1}))
    return lambda picture, time: picture * gain if dice.chance(often) else picture


def dapples(dice: Dice, ground: Picture) -> Effect:
    """The shade of leaves, or of people who are out of view."""
    side, warmth = len(ground), _warmth(dice)
    where, grain, depth = blurred(region(dice, side), 6), dice.scale(3, 25), dice.scale(0.04, 0.35)
    return lambda picture, time: (
        picture * np.exp((where * depth * np.tanh(fractal(dice, side, grain, 2)))[..., None] * warmth)
    )


def bands(dice: Dice, ground: Picture) -> Effect:
    """Flickering lamps under a rolling shutter."""
    rows = slope(dice, len(ground), dice.pick({0: 5, np.pi / 2: 1})) * (2 * np.pi / dice.scale(8, 200))
    depth, square, warmth = dice.scale(0.02, 0.25), dice.scale(1, 6), _warmth(dice)
    return lambda picture, time: (
        picture
        * np.exp((depth * (square * np.sin(rows + dice.around(np.pi))).clip(-1, 1))[..., None] * warmth)
    )


def fog(dice: Dice, ground: Picture) -> Effect:
    side, tone = len(ground), np.float32(dice.between(0.45, 0.9))
    clear = dice.scale(0.07, 0.6) * np.exp(slope(dice, side, 0) * dice.between(0, 2) / side)
    return lambda picture, time: mixed(
        picture, tone, 1 - (clear * (1 + 0.05 * noise(dice, side, 60))).clip(0, 1)
    )


def thermal(dice: Dice, ground: Picture) -> Effect:
    """Flat, soft, and with a dark ring around what is warm."""
    ring, soft = dice.between(0, 0.5), dice.between(0.4, 1.2)

    def at(picture: Picture, time: float) -> Picture:
        heat = blurred(picture @ LUMA, soft)
        return np.asarray((heat + ring * (heat - blurred(heat, 8)))[..., None].repeat(3, axis=2))

    return at
