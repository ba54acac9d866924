"""Colours and surfaces. Pictures are square, float32, RGB and gamma-coded from 0 to 1."""

from functools import cache

import cv2
import numpy as np
import skimage.data

from training.scenes.dice import Dice

type Picture = np.ndarray
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# These come with scikit-image, and are in the public domain or under CC0.
_PHOTOS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "rocket", "text")


def blurred(picture: Picture, sigma: float) -> Picture:
    if sigma > 3:  # Much faster on a smaller copy.
        small = cv2.resize(
            picture, [max(2, round(2 * n / sigma)) for n in picture.shape[1::-1]], None, 0, 0, cv2.INTER_AREA
        )
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), picture.shape[1::-1])
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.25 else picture


def mixed(below: Picture, above: Picture, share: Picture) -> Picture:
    return below + (above - below) * share[..., None]


def step(values: Picture, width: float) -> Picture:
    """From 0 to 1 as the values pass 0."""
    return np.clip(values / np.float32(width) + np.float32(0.5), 0, 1)


def noise(dice: Dice, side: int, grain: float, stretch: float = 1) -> Picture:
    """With a deviation near 1, and features `grain` pixels high and `stretch` times as wide."""
    rows, columns = (min(side, int(side / size) + 2) for size in (grain, grain * stretch))
    return cv2.resize(dice.normal(rows, columns), (side, side), interpolation=cv2.INTER_CUBIC)


def fractal(dice: Dice, side: int, finest: float = 1, stretch: float = 1) -> Picture:
    grains = finest * 2.7 ** np.arange(4)
    weights = (grains ** dice.between(-0.4, 0.8)).astype(np.float32)
    layers = (noise(dice, side, grain, stretch) for grain in grains)
    return np.asarray(
        sum(w * layer for w, layer in zip(weights / np.linalg.norm(weights), layers, strict=True))
    )


def slope(dice: Dice, side: int, angle: float | None = None) -> Picture:
    """Distance in pixels from a line through the middle."""
    angle, at = dice.around(np.pi) if angle is None else angle, np.arange(side, dtype=np.float32) - side / 2
    return at * float(np.sin(angle)) + at[:, None] * float(np.cos(angle))


def region(dice: Dice, side: int) -> Picture:
    """From 0 to 1: a part of the picture with a straight or a wandering border."""
    if dice.chance(0.5):
        line = slope(dice, side, dice.around(0.3) if dice.chance(0.5) else None) + dice.around(side / 3)
        return step(line + dice.scale(0.05, 10) * fractal(dice, side, 3), dice.scale(1, 3))
    return step(fractal(dice, side, dice.scale(4, 40)) + dice.around(0.8), dice.scale(0.02, 0.3))


def colour(dice: Dice, vivid: float = 1) -> Picture:
    """Most real things are dull, and many are black or white."""
    level = dice.between(*dice.pick({(0.02, 0.2): 2, (0.1, 0.85): 6, (0.75, 1.0): 1.3}))
    tint = dice.normal(3) * dice.pick({0.02: 3, 0.12: 4, 0.5: 2.5}) * vivid
    tint += np.float32([1, 0, -1]) * dice.around(0.1) * vivid
    return np.asarray(np.clip(level * np.exp(tint) / (np.exp(tint) @ LUMA), 0, 1), np.float32)


def pattern(dice: Dice, side: int) -> Picture:
    """From 0 to 1: stripes, checks or a grid."""
    angle, period, level = (
        dice.pick({0: 1, dice.around(np.pi): 2}),
        dice.scale(3, side / 2),
        dice.between(0, 0.97),
    )
    waves = [
        step(
            np.sin(slope(dice, side, angle + turn) * (2 * np.pi / period) + dice.around(3)) - level,
            3 / period,
        )
        for turn in (0, dice.between(0.7, 1.57))
    ]
    return np.asarray([waves[0], np.maximum(*waves), np.abs(waves[0] - waves[1])][dice.whole(0, 2)])


def surface(dice: Dice, side: int, base: Picture | None = None) -> Picture:
    """One material, from quite plain to rough."""
    base = colour(dice, 0.7) if base is None else base
    shade = 1 + dice.scale(0.004, 0.2) * fractal(dice, side, dice.scale(1, 3))
    picture = base * (shade + dice.scale(0.01, 0.15) * noise(dice, side, side / 2))[..., None]
    if dice.chance(0.3):
        picture = mixed(picture, colour(dice), pattern(dice, side) * dice.scale(0.08, 1))
    return np.asarray(picture)


def dead_leaves(dice: Dice, side: int) -> Picture:
    """Shapes of all sizes, laid over each other, as the things in a room or a street are."""
    canvas = (surface(dice, side).clip(0, 1) * 255).astype(np.uint8)
    palette, upright = [colour(dice, 0.8) for _ in range(dice.whole(2, 12))], dice.chance(0.6)
    sizes = [dice.scale(1, side / 2) for _ in range(int(dice.scale(8, 250)))]
    for size in sorted(sizes, reverse=True):
        shade = (palette[dice.whole(0, len(palette) - 1)] * dice.between(170, 290)).tolist()
        centre, extent = (
            (dice.between(0, side), dice.between(0, side)),
            (size * dice.scale(0.7, 2), size * dice.scale(0.1, 1)),
        )
        box = centre, extent, dice.pick({0: 1, 90: 1}) + dice.around(4) if upright else dice.around(90)
        if dice.chance(0.25 if upright else 0.6):
            cv2.ellipse(canvas, box, shade, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(canvas, (cv2.boxPoints(box) * 16).astype(np.int32), shade, cv2.LINE_AA, 4)
    return np.asarray(canvas * ((1 + dice.scale(0.01, 0.15) * fractal(dice, side)) / 255)[..., None])


@cache
def _photos() -> list[Picture]:
    return [np.atleast_3d(getattr(skimage.data, name)()) * np.ones(3, np.uint8) for name in _PHOTOS]


def photo(dice: Dice, side: int) -> Picture:
    whole = _photos()[dice.whole(0, len(_PHOTOS) - 1)]
    size = int(min(*whole.shape[:2], side * dice.scale(0.8, 4)))
    top, left = (dice.whole(0, n - size) for n in whole.shape[:2])
    part = cv2.resize(whole[top : top + size, left : left + size], (side, side), interpolation=cv2.INTER_AREA)
    part = np.rot90(part, dice.whole(0, 3))[..., dice.random.permutation(3)] / np.float32(255)
    part = mixed(part, (part @ LUMA)[..., None], np.float32(dice.between(0, 0.8)))
    return np.asarray(part ** dice.scale(0.6, 1.5) * np.exp(0.1 * dice.normal(3)), np.float32, order="C")


def with_sky(dice: Dice, picture: Picture) -> Picture:
    side, blue = len(picture), np.exp(np.float32([-1, -0.4, 0]) * dice.between(0, 0.35))
    sky = blue * dice.between(0.8, 1.1) * (1 + 0.04 * noise(dice, side, 50, 3))[..., None]
    skyline = dice.between(-0.2, 0.6) * side - slope(dice, side, 0) + 6 * fractal(dice, side, 2)
    return mixed(picture, sky, step(skyline, 2)).astype(np.float32)


def road(dice: Dice, side: int) -> Picture:
    grey = np.exp(0.03 * dice.normal(3)) * dice.between(0.25, 0.7)
    grain = dice.scale(0.003, 0.06) * fractal(dice, side) + dice.scale(0.01, 0.08) * noise(dice, side, 25, 4)
    picture, angle = grey * (1 + grain)[..., None], dice.around(np.pi)
    across, dashes = (
        slope(dice, side, angle),
        step(np.sin(slope(dice, side, angle + np.pi / 2) / dice.scale(2, 12)), 0.2),
    )
    for _ in range(dice.whole(0, 4)):
        line = step(dice.scale(0.4, 2) - np.abs(across + dice.around(side / 2)), 1)
        picture = mixed(picture, np.float32(0.9), line * dashes ** dice.whole(0, 1))
    for way in (1, -1):
        verge = step(way * across - dice.between(0.15, 0.7) * side, 2)
        picture = mixed(picture, dice.pick({surface: 1, dead_leaves: 1, photo: 1})(dice, side), verge)
    return np.asarray(picture.clip(0, 1.2), np.float32)


def ground(dice: Dice, side: int, plain: bool) -> Picture:
    """The empty scene. A `plain` one is mostly a floor, a road or a tank."""
    kinds = {surface: 2, dead_leaves: 4, photo: 3}
    level = dice.between(0.3, 0.95) if dice.chance(0.9) else dice.between(0, 0.2)
    floor = np.exp(dice.normal(3) * dice.scale(0.01, 0.25)) * level
    picture = surface(dice, side, floor) if plain or dice.chance(0.3) else dice.pick(kinds)(dice, side)
    if plain and dice.chance(0.25):
        picture = floor * (1 + dice.scale(0.001, 0.08) * noise(dice, side, side))[..., None]
    for _ in range(dice.whole(0, 1 if plain else 3)):
        picture = mixed(picture, dice.pick(kinds)(dice, side), region(dice, side))
    if dice.chance(0.2):  # Markings, wires and walls.
        for _ in range(dice.whole(1, 6)):
            line = step(dice.scale(0.3, 5) - np.abs(slope(dice, side) + dice.around(side / 2)), 1)
            picture = mixed(picture, colour(dice, 0.4), line)
    if not plain and dice.chance(0.8):  # A camera exposes for the middle tones.
        picture = picture.clip(0) ** float(
            np.clip(np.log(dice.between(0.35, 0.6)) / np.log(picture.mean().clip(0.05, 0.9)), 0.4, 1.5)
        )
    return np.asarray(picture.clip(0, 1.2), np.float32)
