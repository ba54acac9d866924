"""One recording, put together from a ground, a cast, and whatever else the dice call for."""

from typing import NamedTuple

import numpy as np

from training.scenes import cast, light, stirring
from training.scenes.camera import Camera
from training.scenes.dice import Dice
from training.scenes.sprites import placed
from training.scenes.textures import Picture, ground, road, with_sky
from training.scenes.traces import Pose, Traces

_CASTS = {"street": cast.UPRIGHT, "road": cast.TRAFFIC, "arena": cast.FROM_ABOVE, "water": cast.AFLOAT}
# The share of the scenes that has each.
_STIRRING = {stirring.sway: 0.12, stirring.spray: 0.05, stirring.screen: 0.025}
_LIGHT = {
    light.clouds: 0.13,
    light.lamp: 0.07,
    light.dapples: 0.1,
    light.bands: 0.05,
    light.fog: 0.08,
    light.exposure: 0.5,
}


class Clip(NamedTuple):
    frames: list[Picture]
    """uint8, RGB or grey, in time order but far apart, as a plate's samples are."""
    subjects: list[Picture]
    """The share of each pixel that subjects cover."""
    shadows: list[Picture]
    """The share of the light that their shadows take."""


def make_clip(dice: Dice, side: int, length: int, empty_first: bool = False) -> Clip:
    """With `empty_first`, the first frame has no subjects, and more of them than usual come to rest."""
    setting = dice.pick({"street": 4.2, "road": 2, "arena": 3.3, "water": 1.3})
    arena, afloat = setting == "arena", setting == "water"
    empty = road(dice, side) if setting == "road" else ground(dice, side, dice.chance(0.85 if arena else 0.3))
    warm, ideal = dice.chance(0.05), dice.chance(0.1)
    grey = warm or dice.chance(0.45 if arena or afloat else 0.22)
    camera = Camera(dice, side, grey, ideal, windy=setting == "road")
    swarm = cast.swarm(dice, empty) if arena and dice.chance(0.36) else None
    actors = (
        cast.cast(dice, empty, _CASTS[setting], 0.6 if empty_first else 0.15)
        if dice.chance(0.2 if swarm else 0.95)
        else []
    )
    traces = Traces(dice, side, arena, afloat)

    calm = 0.3 if arena else 1
    behind = [stirring.water(dice, side)] if afloat else []
    behind += [make(dice, side) for make, share in _STIRRING.items() if dice.chance(share * calm)]
    trees = [stirring.foliage(dice, side) for _ in range(dice.whole(1, 3) * dice.chance(0.22 * (not arena)))]
    empty = with_sky(dice, empty) if trees and dice.chance(0.5) else empty
    before = [trees.pop()] if trees and dice.chance(0.25) else []
    before += [stirring.railing(dice, side)] if dice.chance(0.1) else []
    over = [stirring.rain(dice, side)] if not arena and dice.chance(0.04) else []
    over += [make(dice, empty) for make, share in _LIGHT.items() if dice.chance(share * (1 + calm) / 2)]
    over += [light.thermal(dice, empty)] if warm else []

    frames, truths = [], []
    for time in np.linspace(0, 1, length).tolist():
        picture = empty * 0.4 + 0.15 if warm else empty
        for effect in behind:
            picture = effect(picture, time)
        for tree in trees:
            picture = _under(picture, tree(time))
        poses = _poses(actors if time or not empty_first else [], time)
        picture, shadow = traces(picture, [] if warm else poses)
        picture, cover = _with_subjects(picture.copy(), poses, shadow, ideal, warm)
        if swarm and (time or not empty_first):
            picture, specks = swarm(picture, time)
            cover = np.maximum(cover, specks)
        for layer in (thing(time) for thing in before):
            picture, cover = _under(picture, layer), cover * (1 - layer[..., 3])
        for effect in over:
            picture = effect(picture, time)
        frame, truth = camera(picture.astype(np.float32), np.dstack([cover, shadow * (1 - cover)]))
        frames.append(frame)
        truths.append(truth)
    return Clip(camera.stored(frames), [it[..., 0] for it in truths], [it[..., 1] for it in truths])


def _poses(actors: list[cast.Actor], time: float) -> list[Pose]:
    """From far to near. A subject that has not moved yet keeps its pose."""
    places = ((actor, actor.path(time)) for actor in actors)
    poses = [
        Pose(actor, actor.sprites[int(at[0, 2] * 7) % len(actor.sprites)], at)
        for actor, at in places
        if at is not None
    ]
    return sorted(poses, key=lambda pose: pose.matrix[1, 2] + pose.actor.look.size / 2)


def _with_subjects(
    picture: Picture, poses: list[Pose], shadow: Picture, crisp: bool, warm: bool
) -> tuple[Picture, Picture]:
    """The picture, and what they cover. Shadows that they bring along are added to `shadow`."""
    side = len(picture)
    cover = np.zeros((side, side), np.float32)
    for _, sprite, matrix in poses:
        if (paint := placed(sprite.paint, matrix, side, crisp)) and (
            own := placed(sprite.cover, matrix, side, crisp)
        ):
            window, layer = paint
            if warm:
                layer[..., :3] = 0.6 * layer[..., :3] + 0.35 * layer[..., 3:]
            picture[window] = _under(picture[window], layer)
            shadow[window] = np.maximum(shadow[window], layer[..., 3] - own[1])
            cover[window] += own[1] * (1 - cover[window])
    return picture, cover


def _under(picture: Picture, layer: Picture) -> Picture:
    return np.asarray(picture * (1 - layer[..., 3:]) + layer[..., :3])
