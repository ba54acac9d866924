"""Silhouettes of subjects. Each draws numbered parts in a unit square, and stands on its lower side.

`build` rolls what stays the same for one subject, and `pose` what changes from frame to frame.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from training.scenes.dice import Dice

BODY, LOWER, SKIN, DARK, TRIM, FLANK, SHADE = range(1, 8)
"""`FLANK` is the body in other light. `SHADE` is no part of the subject, but its shadow."""
Point = tuple[float, float] | np.ndarray


class Pen:
    def __init__(self, side: int) -> None:
        self.parts = np.zeros((side, side), np.uint8)

    def oval(self, part: int, centre: Point, width: float, height: float, degrees: float = 0) -> None:
        side = len(self.parts)
        box = (centre[0] * side, centre[1] * side), (width * side, height * side), degrees
        cv2.ellipse(self.parts, box, part, -1)

    def line(self, part: int, points: Sequence[Point], width: float) -> None:
        cv2.polylines(self.parts, [self._pixels(points)], False, part, max(1, round(width * len(self.parts))))

    def polygon(self, part: int, points: Sequence[Point]) -> None:
        cv2.fillPoly(self.parts, [self._pixels(points)], part)

    def box(self, part: int, left: float, top: float, right: float, bottom: float) -> None:
        self.polygon(part, [(left, top), (right, top), (right, bottom), (left, bottom)])

    def _pixels(self, points: Sequence[Point]) -> np.ndarray:
        return (np.array(points) * len(self.parts)).round().astype(np.int32)


def _limb(start: Point, angle: float, length: float, bend: float, joints: int = 2) -> list[Point]:
    """An angle of 0 points down."""
    points = [np.array(start)]
    for k in range(joints):
        points.append(
            points[-1] + length / joints * np.array([np.sin(angle + k * bend), np.cos(angle + k * bend)])
        )
    return list(points)


def person(pen: Pen, build: Dice, pose: Dice) -> None:
    half, hip, lean = build.between(0.07, 0.14), build.between(0.5, 0.6), pose.around(0.03)
    thick, bare_arms, bare_legs = build.between(0.065, 0.1), build.chance(0.35), build.chance(0.15)
    for side in (-1, 1):
        leg = _limb(
            (0.5 + side * half / 2, hip), side * pose.between(-0.1, 0.4), 0.96 - hip, pose.around(0.3)
        )
        pen.line(SKIN if bare_legs else LOWER, leg, thick * 0.8)
        pen.line(LOWER, leg[:2], thick * 1.1)
        pen.oval(DARK if build.chance(0.7) else TRIM, leg[-1] + np.array([0.01, 0.015]), 0.1, 0.05)
    top = 0.5 + lean
    pen.polygon(
        BODY, [(top - half, 0.2), (top, 0.16), (top + half, 0.2), (0.5 + half, hip), (0.5 - half, hip)]
    )
    if build.chance(0.4):
        pen.oval(
            TRIM,
            (top + build.around(0.16), build.between(0.25, 0.6)),
            build.between(0.04, 0.16),
            build.between(0.06, 0.22),
        )
    for side in (-1, 1):
        arm = _limb((top + side * half, 0.23), side * pose.scale(0.03, 2) - side * 0.1, 0.33, pose.around(1))
        pen.line(SKIN if bare_arms else BODY, arm, thick * 0.6)
        pen.line(BODY, arm[:2], thick * 0.7)
        pen.oval(SKIN, arm[-1], 0.05, 0.06)
    pen.line(SKIN, [(top, 0.1), (top, 0.17)], 0.05)
    pen.oval(DARK, (top, 0.08), 0.12, 0.14)
    if build.chance(0.7):
        pen.oval(SKIN, (top + build.around(0.02), 0.105), 0.09, 0.11)


def vehicle(pen: Pen, build: Dice, pose: Dice) -> None:
    half, waist = build.between(0.28, 0.48), 1 - build.between(0.22, 0.42)
    roof, front, back = waist - build.between(0.1, 0.35), build.between(0.03, 0.25), build.between(0.02, 0.15)
    left, right = 0.5 - half, 0.5 + half
    pen.box(DARK, left + 0.04, waist, right - 0.04, 0.96)
    pen.line(
        BODY,
        [
            (left + 0.05, waist + 0.05),
            (right - 0.05, waist + 0.05),
            (right - 0.05, 0.87),
            (left + 0.05, 0.87),
        ],
        0.1,
    )
    pen.box(BODY, left, waist + 0.04, right, 0.88)
    pen.polygon(
        BODY,
        [
            (left + front / 2, waist),
            (left + front + 0.05, roof),
            (right - back - 0.04, roof),
            (right, waist + 0.04),
        ],
    )
    glass = roof + (waist - roof) * build.between(0.15, 0.5)
    pen.polygon(
        LOWER,
        [
            (left + front / 2 + 0.05, waist),
            (left + front + 0.06, glass),
            (right - back - 0.06, glass),
            (right - 0.06, waist),
        ],
    )
    pen.line(BODY, [(x := build.between(0.4, 0.6), roof + 0.02), (x, waist)], 0.025)
    for x in (left + 0.14, right - 0.14):
        pen.oval(DARK, (x, 0.92), build.between(0.1, 0.16), 0.15)
        pen.oval(TRIM, (x + pose.around(0.01), build.pick({0.92: 1, waist + 0.1: 1})), 0.07, 0.06)


def car(pen: Pen, build: Dice, pose: Dice) -> None:
    """Or a van or a lorry, in three dimensions and seen from a height, with its shadow."""
    yaw, pitch = build.around(np.pi) + pose.around(0.1), build.between(0.15, 0.9)
    width, waist = build.between(0.36, 0.46), build.between(0.17, 0.24)
    roof, bonnet, boot = waist + build.scale(0.11, 0.28), build.between(0.05, 0.35), build.between(0, 0.2)
    sun = build.normal(2).clip(-1.2, 1.2) * build.between(0.25, 1)

    def seen(x: float, y: float, z: float) -> np.ndarray:
        across, near = x * np.cos(yaw) - y * np.sin(yaw), x * np.sin(yaw) + y * np.cos(yaw)
        return np.array([0.5, 0.58]) + 0.6 * np.array([across, near * np.sin(pitch) - z * np.cos(pitch)])

    def ring(front: float, back: float, half: float, z: float) -> list[tuple[float, float, float]]:
        cut = half / 3
        side = [(front, cut - half), (front - cut, -half), (back + cut, -half), (back, cut - half)]
        return [(x, y, z) for x, y in side] + [(x, -y, z) for x, y in side[::-1]]

    def solid(part: int, *rings: list[tuple[float, float, float]]) -> None:
        corners = np.float32([seen(*corner) for one in rings for corner in one])
        pen.polygon(part, cv2.convexHull(corners)[:, 0])

    sill, belt = ring(0.5, -0.5, width / 2, 0.05), ring(0.48, -0.49, width / 2, waist)
    glass = ring(0.5 - bonnet, boot - 0.49, 0.46 * width, waist)
    top = ring(0.36 - bonnet, 1.5 * boot - 0.46, 0.38 * width, roof)
    solid(SHADE, *([(x + sun[0] * z, y + sun[1] * z, 0) for x, y, z in it] for it in (sill, belt, top)))
    for x, y in np.ndindex(2, 2):
        turns = np.linspace(0, 2 * np.pi, 9)
        at, aside = 0.6 * x - 0.3, (y - 0.5) * width
        solid(
            DARK,
            [(at + 0.075 * np.cos(a), aside * k, 0.075 * (1 + np.sin(a))) for a in turns for k in (0.8, 1)],
        )
    solid(FLANK, sill, belt)
    solid(BODY, belt)
    solid(DARK if build.chance(0.5) else LOWER, glass, top)
    for low, high in zip(glass[::2], top[::2], strict=True):
        pen.line(FLANK, [seen(*low), seen(*high)], 0.015)
    solid(BODY, top)
    for y in (-0.33, 0.33):
        pen.oval(TRIM, seen(np.copysign(0.49, np.sin(yaw)), y * width, 0.75 * waist), 0.05, 0.03)


def boat(pen: Pen, build: Dice, pose: Dice) -> None:
    deck = 1 - build.between(0.06, 0.22)
    for _ in range(build.whole(1, 4)):
        x, height = build.between(0.2, 0.8) + pose.around(0.01), build.between(0.08, 0.25)
        pen.oval(build.whole(LOWER, TRIM), (x, deck - height / 3), build.between(0.06, 0.25), height)
        pen.oval(SKIN, (x, deck - height * 0.9), 0.045, 0.05)
    pen.polygon(BODY, [(0, deck - 0.03), (0.5, deck), (1, deck - 0.02), (0.94, 0.99), (0.1, 0.99)])


def quadruped(pen: Pen, build: Dice, pose: Dice) -> None:
    """Or a bird, which has two legs."""
    back, length, depth = build.between(0.5, 0.75), build.between(0.45, 0.7), build.between(0.18, 0.33)
    for x in build.pick({(0.3, 0.35, 0.62, 0.68): 2, (0.45, 0.52): 1}):
        pen.line(
            LOWER, _limb((x, back), pose.around(0.35), 1 - back, pose.around(0.3)), build.scale(0.012, 0.07)
        )
    pen.oval(BODY, (0.48, back), length, depth, pose.around(10))
    neck = _limb((0.4 + length / 2, back), pose.between(1.4, 3), build.between(0.12, 0.3), 0)
    pen.line(BODY, neck, build.between(0.05, 0.13))
    pen.oval(build.pick({BODY: 2, TRIM: 1}), neck[-1], 0.17, 0.12)
    pen.line(
        BODY, _limb((0.5 - length / 2, back), pose.between(-2.4, -0.6), 0.18, 0.3), build.scale(0.015, 0.07)
    )


def rodent(pen: Pen, build: Dice, pose: Dice) -> None:
    """From above."""
    length, width, turn = build.between(0.3, 0.45), build.between(0.14, 0.24), pose.around(0.07)
    tail = _limb((0.5, 0.1 + length), pose.around(0.5), 0.87 - length, pose.around(0.25), 6)
    pen.line(build.pick({BODY: 1, SKIN: 2}), tail, build.between(0.012, 0.03))
    pen.oval(BODY, (0.5, 0.12 + length / 2), width, length * pose.between(0.9, 1.1))
    pen.oval(BODY, (0.5 + turn, 0.13), width * 0.6, 0.2, 300 * turn)
    for side in (-1, 1):
        pen.oval(build.pick({BODY: 1, SKIN: 1}), (0.5 + turn + side * width / 3, 0.15), 0.05, 0.05)


def insect(pen: Pen, build: Dice, pose: Dice) -> None:
    """Or a spider."""
    pairs, reach, width = build.whole(3, 4), build.between(0.2, 0.48), build.between(0.1, 0.28)
    for k, side in np.ndindex(pairs, 2):
        angle = (2 * side - 1) * (0.6 + 2 * k / (pairs - 1) + pose.around(0.25))
        pen.line(LOWER, _limb((0.5, 0.45), angle, reach, pose.around(0.7)), build.between(0.008, 0.03))
    pen.oval(BODY, (0.5, 0.6), width, width * build.between(1, 2))
    pen.oval(BODY, (0.5, 0.4), width * 0.8, width * 1.2)


def fish(pen: Pen, build: Dice, pose: Dice) -> None:
    """Or a larva or a worm."""
    width, taper = build.scale(0.05, 0.3), build.between(0.2, 0.95)
    spine = _limb((0.5, 0.16), pose.around(0.2), 0.78, pose.around(0.12), 8)
    for k in range(8):
        pen.line(BODY, spine[k : k + 2], width * (1 - taper * (abs(k - 1) / 6) ** 1.5))
    if build.chance(0.6):
        for side in (-1, 1):
            pen.oval(DARK, (0.5 + side * width * 0.3, 0.19), width * 0.35, width * 0.4)


def blob(pen: Pen, build: Dice, pose: Dice) -> None:
    """Anything else: a ball, a box, a bag or a rag."""
    width, height, kind = build.between(0.25, 0.98), build.between(0.3, 0.98), build.whole(0, 2)
    if kind == 0:
        pen.oval(BODY, (0.5, 1 - height / 2), width, height)
    elif kind == 1:
        pen.box(BODY, 0.5 - width / 2, 1 - height, 0.5 + width / 2, 0.99)
    else:
        angles = np.sort(build.random.uniform(0, 2 * np.pi, build.whole(5, 16)))
        radii = [build.between(0.25, 0.48) + pose.around(0.02) for _ in angles]
        pen.polygon(
            BODY, [(0.5 + r * np.cos(a), 0.5 + r * np.sin(a)) for r, a in zip(radii, angles, strict=True)]
        )
    if build.chance(0.5):
        outside = pen.parts == 0
        for _ in range(build.whole(1, 3)):
            centre = build.between(0.2, 0.8), build.between(0.2, 0.9)
            pen.oval(
                build.whole(LOWER, TRIM),
                centre,
                build.scale(0.1, 1.5),
                build.scale(0.1, 0.8),
                build.around(90),
            )
        pen.parts[outside] = 0


def sprig(pen: Pen, build: Dice, pose: Dice) -> None:
    """Leaves or fingers, close to the lens."""
    for _ in range(build.whole(2, 9)):
        tip = build.between(0.2, 0.8) + pose.around(0.05), build.between(0.2, 0.8) + pose.around(0.05)
        pen.line(LOWER, [(0.5, 0.9), tip], build.scale(0.008, 0.04))
        pen.oval(
            BODY, tip, build.between(0.2, 0.45), build.between(0.08, 0.3), build.around(90) + pose.around(15)
        )
