"""Where the camera was for each frame of a sample, relative to one of them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import ordered_map
from cleanplate.imaging.sorting import median_of_some
from cleanplate.register.aligner import Aligner, Match
from cleanplate.register.geometry import corner_shifts, has_moved
from cleanplate.register.patches import SIDE

FOUND = 0.2  # The support at which a frame that has not moved is known not to have.
_SAME_VIEW = 0.35  # The support at which two frames show the same view.
_BEYOND_DOUBT = 0.5  # The support from which a photo's fit needs no second opinion.
_TRIES = 3
_FEW = 0.15  # Of the frames.
_PAN, _TOO_FAR = 0.11, 0.45  # Of the picture's size.


class Views(NamedTuple):
    reference: int
    matrices: Array
    """(n, 3, 3), from the reference to each frame: exactly the identity where the camera has not moved."""
    elsewhere: Array
    """bool, (n,): the frames that show some other view, or that a moving camera's could not be placed in."""
    jumps: bool = False
    """Whether any frame was found only by its features."""


def find_views(greys: Sequence[Array], reference: int | None, still: float, threads: int = 1) -> Views:
    """Register grey pictures in time order. Left out, the reference is a frame in a typical position."""
    # A median has less foreground than any frame, and is as sharp if the camera is steady.
    anchor = median_of_some(greys, 9)
    aligner = Aligner(anchor, still)
    matches = list(ordered_map(aligner.match, greys, threads))
    least = FOUND + 1 / len(greys)  # The median has a part of each frame in it, wherever that was taken.
    held = [match.support >= least and not match.moved for match in matches]
    if 2 * sum(held) > len(greys) and (reference is None or held[reference]):
        if reference is None:
            reference = int(
                np.argmax([match.support * steady for match, steady in zip(matches, held, strict=True)])
            )
        # Two photos that are a little apart both fit their mean, so they must also fit each other.
        steady = [grey for grey, holds in zip(greys, held, strict=True) if holds]
        if not _many_moved(greys[reference], steady, still):
            return _complete(greys, reference, aligner, matches, still)

    if reference is not None:
        return _around(greys, reference, still)
    supports = [match.support for match in matches]
    views = _around(greys, int(np.argmax(supports)) if max(supports) >= FOUND else len(greys) // 2, still)
    shifts = np.array([corner_shifts(matrix, anchor.shape) for matrix in views.matrices])
    offsets = np.abs(shifts - np.median(shifts[~views.elsewhere], axis=0)).mean(axis=(1, 2))
    central = int(np.argmin(np.where(views.elsewhere, np.inf, offsets)))
    if offsets[views.reference] <= offsets[central] + still:
        return views
    recentred = _around(greys, central, still, views.matrices @ np.linalg.inv(views.matrices[central]))
    return recentred._replace(jumps=views.jumps or recentred.jumps)


def _many_moved(reference: Array, greys: Sequence[Array], still: float) -> bool:
    aligner = Aligner(reference, still)
    return sum(aligner.match(grey).moved for grey in greys) >= _FEW * len(greys)


def _around(greys: Sequence[Array], reference: int, still: float, guesses: Array | None = None) -> Views:
    aligner = Aligner(greys[reference], still)
    matches = [aligner.match(grey, None if guesses is None else guesses[k]) for k, grey in enumerate(greys)]
    views = _complete(greys, reference, aligner, matches, still)
    if has_moved(views.matrices).any():
        # Where no one motion fits everything, the last word goes to the detail whose blur would show most.
        aligner = Aligner(greys[reference], still, by_contrast=True)
        for k in np.flatnonzero(has_moved(views.matrices) & ~views.elsewhere).tolist():
            match = aligner.match(greys[k], views.matrices[k])
            if match.moved and match.support >= FOUND:
                views.matrices[k] = match.matrix
    return views


def _complete(
    greys: Sequence[Array], reference: int, aligner: Aligner, matches: list[Match], still: float
) -> Views:
    """Deal with the frames that were not found: the camera has gone further, or something hides the scene."""
    count, shape = len(greys), greys[0].shape
    if all(match.support >= FOUND and not match.moved for match in matches):
        return Views(reference, np.array([match.matrix for match in matches]), np.zeros(count, bool))
    by_features = _feature_matcher(aligner, greys, reference)
    travel = max((_travel(match, shape) for match in matches if match.support > 0.5), default=0)

    def found(match: Match) -> bool:
        # In a pan, rows of windows and tiles match their neighbours a little, so a little is not enough.
        return match.support > _SAME_VIEW if travel > _PAN else _found(match)

    lost = [k for k in range(count) if not found(matches[k]) and _unlike(greys[k], greys[reference])]
    lost.sort(key=lambda k: abs(k - reference))
    held = sum(found(match) and not match.moved for match in matches)
    # Features are slow. If the camera mostly holds still, they are not for a frame that is partly in place.
    failures, jumps, is_held = 0, False, 2 * held > sum(map(found, matches)) and held > 2
    elsewhere = np.zeros(count, bool)
    for k in lost:
        nearer = k + (1 if k < reference else -1)
        link = Aligner(greys[nearer], still).match(greys[k])
        if link.moved and found(matches[nearer]):
            matches[k] = aligner.match(greys[k], link.matrix @ matches[nearer].matrix)
        if not found(matches[k]) and failures < _TRIES and not (is_held and matches[k].support > FOUND / 4):
            matches[k] = by_features(k) or matches[k]
            jumps |= found(matches[k])
            failures = 0 if found(matches[k]) else failures + 1
        # What passes in front of a camera changes from sample to sample. Another view does not.
        if not found(matches[k]) and link.support > _SAME_VIEW:
            elsewhere[k] = True
            elsewhere[nearer] |= nearer in lost and not found(matches[nearer])

    if (not is_held and travel <= _PAN) or jumps:
        for k in lost:
            if not found(matches[k]) and (linked := _link(greys, k, aligner, matches, still)):
                matches[k], elsewhere[k] = linked, False

    for k, match in enumerate(matches):
        # A frame that has jumped far may have locked on to the wrong row of bricks or windows.
        if match.support < _BEYOND_DOUBT and _travel(match, shape) * min(shape) > SIDE / 2:
            matches[k] = max(match, by_features(k) or match, key=lambda fit: fit.support)
            jumps |= matches[k] is not match

    if elsewhere.any() and not _is_another_view(greys, elsewhere, [k for k in range(count) if k not in lost]):
        elsewhere[:] = False
    shifts = np.array([np.abs(corner_shifts(match.matrix, shape)) for match in matches])
    moved = sum(match.moved for match in matches)
    if moved > max(held, count / 5) or travel > _PAN:
        elsewhere[[k for k in lost if not found(matches[k])]] = True
    elsewhere |= np.array([_travel(match, shape) > _TOO_FAR for match in matches])
    # A few frames that barely move, among many that do not, are water or leaves that fooled the fit.
    slight = (shifts.max(axis=(1, 2)) < 3 * still) & (3 * moved < held)
    matrices = np.where(slight[:, None, None], np.eye(3), [match.matrix for match in matches])
    return Views(reference, matrices, elsewhere, jumps)


def _link(
    greys: Sequence[Array], k: int, aligner: Aligner, matches: list[Match], still: float
) -> Match | None:
    """Place a photo by way of whichever placed one it fits best: it may share little with the reference."""
    links = [
        (Aligner(grey, still).match(greys[k]), match)
        for grey, match in zip(greys, matches, strict=True)
        if _found(match)
    ]
    links = [(link, match) for link, match in links if _found(link)]
    if not links:
        return None
    link, match = max(links, key=lambda pair: pair[0].support)
    chained = Match(link.matrix @ match.matrix, link.moved or match.moved, link.support)
    direct = aligner.match(greys[k], chained.matrix)
    return direct if _found(direct) else chained


def _feature_matcher(
    aligner: Aligner, greys: Sequence[Array], reference: int
) -> Callable[[int], Match | None]:
    """It does nothing until it is first called, since features are slow even to import."""
    described = None

    @cache
    def match(k: int) -> Match | None:
        from cleanplate.register.features import describe, guess_motion

        nonlocal described
        described = described or describe(greys[reference])
        guess = guess_motion(described, describe(greys[k]))
        return None if guess is None else aligner.match(greys[k], guess)

    return match


def _travel(match: Match, shape: tuple[int, ...]) -> float:
    return float((np.abs(corner_shifts(match.matrix, shape)).mean(axis=0) / shape[::-1]).max())


def _is_another_view(greys: Sequence[Array], suspects: Array, others: list[int]) -> bool:
    """Not if they are few, as when something pauses before the lens, or if a frame has some of both."""
    if suspects.mean() < _FEW:
        return False
    aligner = Aligner(greys[np.flatnonzero(suspects)[suspects.sum() // 2]])
    return not any(
        match.support >= FOUND and not match.moved for match in (aligner.match(greys[k]) for k in others)
    )


def _found(match: Match) -> bool:
    return match.moved or match.support >= FOUND


def _unlike(one: Array, other: Array) -> bool:
    """Whether much of the picture differs. A plain scene has no patches to find, but has not moved."""
    difference = one[::4, ::4] - other[::4, ::4]
    return bool(np.mean(np.abs(difference - np.median(difference)) > 10) > 0.25)
