"""Notes on a plate or masks that look wrong, whatever the cause."""

from dataclasses import dataclass
from typing import Self

from cleanplate.subtract.result import Result

_UNSURE = 0.02  # The share of a plate that is about one subject's worth.
_FLOODED, _CROWDED = 0.8, 0.5  # Shares of the picture: too much in any frame, and too much on average.
# From one frame to the next, the foreground jumps if it changes this many times over, by a share of the
# picture that is more than specks. It leaps if the share is more than a subject can bring in that time.
_RATIO, _JUMP, _LEAP = 3, 0.002, 0.25
_OFTEN, _FEWEST_JUMPS = 0.1, 4  # A subject that comes and goes makes two jumps.


def plate_doubts(unsure: float | None) -> list[str]:
    """`unsure` is `Summary.unsure`."""
    if unsure is None or unsure < _UNSURE:
        return []
    return [f"{unsure:.0%} of the plate is unsure, and may show a subject. Its confidence map shows where."]


@dataclass(frozen=True)
class Tally:
    """What the masks of consecutive frames hold. Adding the tally of the next frames gives that of all."""

    frames: int = 0
    objects: int = 0
    occupied: int = 0
    """Frames with any object."""
    flooded: int = 0
    coverage: float = 0.0
    """The share of the picture that is foreground, summed over the frames."""
    jumps: int = 0
    leaps: int = 0
    first: float = 0.0
    """The coverage of the first frame."""
    last: float = 0.0

    @classmethod
    def of(cls, result: Result) -> Self:
        count, share = len(result.objects), sum(found.area for found in result.objects) / result.mask.size
        return cls(1, count, int(count > 0), int(share > _FLOODED), share, first=share, last=share)

    def __add__(self, later: Tally) -> Tally:
        if not (self.frames and later.frames):
            return self if self.frames else later
        less, more = sorted((self.last, later.first))
        sudden = more - less if more > _RATIO * less else 0
        return Tally(
            frames=self.frames + later.frames,
            objects=self.objects + later.objects,
            occupied=self.occupied + later.occupied,
            flooded=self.flooded + later.flooded,
            coverage=self.coverage + later.coverage,
            jumps=self.jumps + later.jumps + (sudden > _JUMP),
            leaps=self.leaps + later.leaps + (sudden > _LEAP),
            first=self.first,
            last=later.last,
        )

    def doubts(self) -> list[str]:
        """Whether the masks are empty, full or erratic."""
        notes = []
        if not self.objects:
            notes.append("No object was found. A subject that never moves becomes part of the plate.")
        often = self.jumps >= max(_FEWEST_JUMPS, _OFTEN * self.frames)
        if often or self.leaps:
            notes.append(
                f"The amount of foreground jumps in {self.jumps if often else self.leaps} of {self.frames} "
                "frames. Unless subjects come and go that fast, the light or the camera has changed, or "
                "subjects are being lost."
            )
        if self.flooded:
            notes.append(
                f"In {self.flooded} of {self.frames} frames, over {_FLOODED:.0%} of the picture is "
                "foreground. The camera may have moved or been covered, or the plate may not fit."
            )
        elif self.coverage > _CROWDED * self.frames:
            notes.append(
                f"On average, {self.coverage / self.frames:.0%} of the picture is foreground. Unless the "
                "scene is that crowded, the plate does not fit."
            )
        return notes
