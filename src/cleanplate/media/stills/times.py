"""The times of stills, from whichever clock they all have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array
from cleanplate.media.stills.still import Still


class Timing(NamedTuple):
    moments: Array | None = None
    """Seconds, for every frame."""
    photos: bool = False
    note: str | None = None


def time_stills(stills: Sequence[Still | None], name: str) -> Timing:
    """A damaged frame is None, and gets a time between its neighbours'."""
    known = [index for index, still in enumerate(stills) if still]
    sound = [still for still in stills if still]

    def for_all(moments: Array) -> Array:
        return np.asarray(np.interp(range(len(stills)), known, moments - moments[0]).round(6))

    elapsed = np.array([still.label.elapsed for still in sound], float)
    measured = np.isfinite(elapsed)
    # A page that is damaged may have lost its own time.
    if measured[0] and measured[-1] and len(sound) > 1 and (np.diff(elapsed[measured]) > 0).all():
        return Timing(for_all(np.interp(known, np.array(known)[measured], elapsed[measured])))
    intervals = np.array([still.label.interval for still in sound], float)
    if (intervals > 0).all():
        note = f"the times in {name} start again, as in separate recordings: its set interval was used"
        return Timing(
            np.append(0, np.cumsum(np.interp(range(len(stills) - 1), known, intervals))),
            note=note if (np.diff(elapsed[measured]) < 0).any() else None,
        )
    taken = np.array([still.taken for still in sound], float)
    if not np.isfinite(taken).all():
        disordered = measured.any() and len(sound) > 1
        return Timing(note=f"the times in {name} do not rise, so its frames get none" if disordered else None)
    if (np.diff(taken) < 0).any():
        return Timing(
            note=f"the photos of {name} were not taken in the order of their names, so they get no times"
        )
    if (np.diff(taken) > 0).all():
        return Timing(for_all(taken), photos=True)
    note = f"some photos of {name} have the same time by the camera's clock: they were spaced evenly"
    return Timing(for_all(_spread_ties(taken)), True, note)


def _spread_ties(taken: Array) -> Array:
    """Photos within one tick of the clock get the pace of the fullest tick nearby."""
    ticks, starts, counts = np.unique(taken, return_index=True, return_counts=True)
    gaps = np.diff(ticks)
    tick = min(1.0, gaps.min(initial=1.0))
    adjoins = gaps < 1.5 * tick
    follows, precedes = np.append(False, adjoins), np.append(adjoins, False)
    # A burst begins late in its first tick and ends early in its last, and fills those between.
    fullest = np.maximum.reduce([counts, np.roll(counts, 1) * follows, np.roll(counts, -1) * precedes])
    places = np.where(follows & precedes, counts, fullest)
    late = (places - counts) * (precedes & ~follows)
    within = np.arange(len(taken)) - np.repeat(starts - late, counts)
    return np.asarray(taken - taken[0] + tick * within / np.repeat(places, counts))
