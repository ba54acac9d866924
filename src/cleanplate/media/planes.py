"""A microscope's axes besides time, and the choice of one recording from them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cleanplate.errors import CleanplateError

# tifffile labels any stack's axis as channels unless it is told otherwise. Real channels are seldom more.
MOST_CHANNELS = 4
_NOUNS = {"position": "stage positions", "channel": "channels", "slice": "slices"}


class Plane(NamedTuple):
    """Where a picture lies on each axis, from 0. In a choice, None leaves an axis open."""

    position: int | None = None
    channel: int | None = None
    slice: int | None = None

    def admits(self, other: Plane) -> bool:
        return all(wanted in (None, found) for wanted, found in zip(self, other, strict=True))

    def require_none(self, name: str) -> None:
        """For a source that has no such axes."""
        choose([FIRST_PLANE], self, name)


FIRST_PLANE = Plane(0, 0, 0)


def choose(planes: Sequence[Plane], choice: Plane, name: str) -> str | None:
    """Check that the pictures which `choice` admits differ only in time.

    Where they have no time axis and just one other that may stand for it, returns a note that says so.
    """
    distinct = set(planes)
    for axis, wanted in choice._asdict().items():
        found = {getattr(plane, axis) for plane in distinct}
        if wanted is not None and wanted not in found:
            has = f"its {_NOUNS[axis]} are {_listed(found)}" if found != {0} else f"it has no {_NOUNS[axis]}"
            raise CleanplateError(f"{name} has no {axis} {wanted}: {has}")
    chosen = list(filter(choice.admits, planes))
    if not chosen:
        raise CleanplateError(f"{name} has no picture with that position, channel and slice")
    values = {axis: set(along) for axis, along in zip(Plane._fields, zip(*chosen, strict=True), strict=True)}
    varying = {axis: found for axis, found in values.items() if len(found) > 1}
    if not varying:
        return None
    (axis, found), *others = varying.items()
    if not others and len(found) == len(chosen) and (axis == "slice" or len(found) > MOST_CHANNELS):
        return f"{name} has no time axis: its {len(found)} {_NOUNS[axis]} were taken for moments"
    holds = " and ".join(f"{len(found)} {_NOUNS[axis]}" for axis, found in varying.items())
    options = " and ".join(f"--{axis} ({_listed(found)})" for axis, found in varying.items())
    raise CleanplateError(f"{name} holds {holds}, which are not moments in time: choose with {options}")


def _listed(numbers: Collection[int]) -> str:
    if len(numbers) > 2 and len(numbers) == max(numbers) - min(numbers) + 1:
        return f"{min(numbers)} to {max(numbers)}"
    return " or ".join(map(str, sorted(numbers)))
