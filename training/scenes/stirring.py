"""Backgrounds that never rest. Each function rolls one, and gives what it does to a frame."""

from collections.abc import Callable

import cv2
import numpy as np

from training.scenes.dice import Dice
from training.scenes.textures import (
    Picture,
    blurred,
    colour,
    dead_leaves,
    fractal,
    mixed,
    noise,
    region,
    slope,
    step,
    surface,
)

Effect = Callable[[Picture, float], Picture]
"""Of a frame and its time, from 0 to 1."""


def displaced(picture: Picture, across: Picture, down: Picture) -> Picture:
    at = np.arange(len(picture), dtype=np.float32)
    return cv2.remap(
        picture, at + across, at[:, None] + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


def water(dice: Dice, side: int) -> Effect:
    where = step(slope(dice, side, dice.around(0.1)) + dice.between(-0.2, 0.8) * side, 2)
    tint = np.exp(np.float32([-1, 0, 1]) * dice.between(-0.05, 0.25))
    body, clear = blurred(surface(dice, side, dice.between(0.2, 0.75) * tint), 4), dice.chance(0.25)
    grain, stretch, bend = dice.scale(1, 4), dice.scale(1.5, 8), dice.scale(0.3, 3)
    height = dice.scale(0.015, 0.16) * np.exp(0.4 * noise(dice, side, side / 3, 3))
    sparkle = dice.between(1.3, 3) if dice.chance(0.5) else None
    glint = dice.between(1.2, 2.5)
    surf = region(dice, side) * dice.between(0.3, 1) if dice.chance(0.35) else None
    swell, skew = dice.scale(0.003, 0.07), dice.around(0.3)

    def at(picture: Picture, time: float) -> Picture:
        waves = fractal(dice, side, grain, stretch)
        waves = (waves + skew * (waves**2 - 1)) * height + swell * noise(dice, side, 25, 4)
        lake = displaced(picture, bend * noise(dice, side, 3, 3), waves * 10) if clear else body
        lake = lake + waves[..., None] * tint
        if sparkle:
            lake = mixed(lake, np.float32(1), step(noise(dice, side, glint, 2) + 4 * waves - sparkle, 1))
        if surf is not None:
            front = noise(dice, side, 22, 5) + 0.4 * fractal(dice, side, 1.5, 2) + dice.around(0.8)
            lake = mixed(lake, np.float32(0.9), step(front - 0.5, 1) * blurred(surf, 8))
        return mixed(picture, lake, where)

    return at


def foliage(dice: Dice, side: int) -> Callable[[float], Picture]:
    """A tree or a bush in the wind, as RGB times opacity, and opacity."""
    canvas, leaf = np.zeros((side, side, 4), np.uint8), dice.scale(2.5, 13)
    base = np.exp(np.float32([dice.between(-0.4, 0.7), 0, dice.between(-0.8, -0.1)])) * dice.between(
        0.12, 0.6
    )
    variety, crown, reach = (
        dice.between(0.2, 0.9),
        dice.random.uniform(0, side, 2),
        side * dice.scale(0.12, 0.7),
    )
    for _ in range(int(dice.scale(6, 70))):
        tip = crown + dice.normal(2) * reach
        cv2.line(
            canvas,
            (crown + dice.normal(2) * 9).astype(int).tolist(),
            tip.astype(int).tolist(),
            (35, 28, 22, 255),
            dice.whole(1, 2),
            cv2.LINE_AA,
        )
        count = int(dice.scale(10, 90))
        places, shades = (
            tip + dice.normal(count, 2) * dice.between(4, 16),
            np.exp(variety * dice.normal(count, 1) + 0.12 * dice.normal(count, 3)),
        )
        for place, shade in zip(places.tolist(), (255 * base * shades).tolist(), strict=True):
            cv2.ellipse(canvas, (place, (leaf, leaf * 0.55), place[0] * 997), (*shade, 255), -1)
    layer = blurred(canvas / np.float32(255), dice.between(0.3, 0.8))
    wind, flutter, gusty = dice.scale(0.6, 14), dice.scale(0.2, 2), dice.between(0.1, 0.8)
    glint, boughs = dice.scale(0.01, 0.25), dice.scale(30, 150)

    def at(time: float) -> Picture:
        gust = wind * float(np.exp(gusty * dice.normal(1)[0]))
        across, down = (
            share * gust * noise(dice, side, boughs) + flutter * noise(dice, side, 4) for share in (1, 0.5)
        )
        moved = displaced(layer, across, down)
        moved[..., :3] *= (1 + glint * noise(dice, side, leaf))[..., None]
        return moved

    return at


def railing(dice: Dice, side: int) -> Callable[[float], Picture]:
    """Something still that subjects pass behind, in the form that `foliage` gives."""
    period = dice.scale(12, 2 * side)
    bars = (
        slope(dice, side, dice.pick({0: 1, np.pi / 2: 2}) + dice.around(0.2)) + dice.between(0, period)
    ) % period
    opacity = step(period * dice.between(0.03, 0.12) - np.abs(bars - period / 2), 1)[..., None]
    layer = np.dstack([surface(dice, side) * opacity, opacity])
    return lambda time: layer


def sway(dice: Dice, side: int) -> Effect:
    """Grass, flags, far trees, hot air, or the parallax of a camera that moves a little."""
    where = blurred(region(dice, side), 4) if dice.chance(0.7) else np.float32(1)
    reach, grain = dice.scale(0.2, 3.5), dice.scale(4, 80)

    def at(picture: Picture, time: float) -> Picture:
        return displaced(
            picture, *(where * reach * dice.between(0.3, 1.4) * noise(dice, side, grain) for _ in range(2))
        )

    return at


def spray(dice: Dice, side: int) -> Effect:
    """A fountain, steam or drifting mist."""
    where, grain = blurred(region(dice, side), dice.scale(3, 20)), dice.scale(1.5, 20)
    density, tone, stretch = dice.scale(0.04, 0.4), np.float32(dice.between(0.6, 1)), dice.scale(0.3, 2)
    return lambda picture, time: mixed(
        picture, tone, where * density * (1 + 0.7 * fractal(dice, side, grain, stretch)).clip(0, 2)
    )


def screen(dice: Dice, side: int) -> Effect:
    size = dice.whole(10, side // 2)
    top, left, rows = dice.whole(0, side - size), dice.whole(0, side - size), int(size * dice.between(0.5, 1))
    coarse = dice.whole(2, 8) if dice.chance(0.4) else None

    def at(picture: Picture, time: float) -> Picture:
        shown = (
            dead_leaves(dice, size)
            if coarse is None
            else np.array([[colour(dice, 2) for _ in range(coarse)] for _ in range(coarse)])
        )
        picture = picture.copy()
        picture[top : top + rows, left : left + size] = cv2.resize(
            shown, (size, rows), interpolation=cv2.INTER_NEAREST
        )
        return picture

    return at


def rain(dice: Dice, side: int) -> Effect:
    count, length, lean, strength = (
        int(dice.scale(15, 300)),
        dice.scale(7, 35),
        dice.around(0.4),
        dice.scale(0.05, 0.35),
    )

    def at(picture: Picture, time: float) -> Picture:
        streaks = np.zeros((side, side), np.uint8)
        for x, y, size in dice.random.uniform((0, -length, 0.4), (side, side, 1), (count, 3)).tolist():
            cv2.line(
                streaks,
                (int(x), int(y)),
                (int(x + lean * length * size), int(y + length * size)),
                int(255 * size),
                1,
                cv2.LINE_AA,
            )
        return mixed(picture, np.float32(0.9), streaks * np.float32(strength / 255))

    return at
