"""A recording made of stills: one to a file, a stack in one file, or a stack in several."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.limits import check_frame_count
from cleanplate.media.orientation import upright_shape
from cleanplate.media.pixels import conform, describe, standard_dtype, standard_shape, standardise
from cleanplate.media.planes import Plane, choose
from cleanplate.media.reader import DamagedError, IndependentFrames, Pictures
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import files
from cleanplate.media.stills.still import Still
from cleanplate.media.stills.times import time_stills
from cleanplate.progress import track

_File = tuple[Path, Sequence[Still | DamagedError]]


class Stills(IndependentFrames):
    """Every header is read at once, so that a mismatch stops the job before it has written anything."""

    def __init__(self, paths: Sequence[Path], name: str, plane: Plane) -> None:
        super().__init__(name, paths)
        check_frame_count(len(paths), name)
        by_file = self._without_stray_stacks(
            [(path, self._inspect(path)) for path in track(paths, "Reading headers", len(paths))]
        )
        check_frame_count(sum(len(stills) for _, stills in by_file), name)
        # A damaged file keeps its place, so that the others keep their numbers.
        self._stills = [still for _, stills in by_file for still in stills]
        if not self._sound():
            raise DamagedError(str(self._stills[0]))
        self._choose(plane)
        self._files = [path for path, stills in by_file for still in stills if _is_in(still, plane)]
        self.length = len(self._stills)
        self._overrule_tilt_sensor()
        self._settle_form()
        self._settle_times()
        self._one_to_a_file = self.length == sum(
            any(_is_in(it, plane) for it in stills) for _, stills in by_file
        )
        self._stems_differ = len({path.stem.casefold() for path in self._files}) == self.length

    def _inspect(self, path: Path) -> Sequence[Still | DamagedError]:
        try:
            return files.inspect(path, self.notes)
        except DamagedError as error:
            self.note_damage(error)
            return [error.with_traceback(None)]

    def _without_stray_stacks(self, by_file: list[_File]) -> list[_File]:
        """A stack among a greater number of single pictures was made from them."""
        stacks = [path for path, stills in by_file if len(stills) > 1]
        if 2 * len(stacks) >= len(by_file):
            return by_file
        self.note_ignored(stacks, "a stack among single pictures")
        return [(path, stills) for path, stills in by_file if len(stills) == 1]

    def _choose(self, plane: Plane) -> None:
        sound = self._sound()
        planes = [still.label.plane for still in sound]
        # Colour pictures are no channels, though that is tifffile's label for any stack.
        if all(still.shape[2] > 2 for still in sound) and len({it.channel for it in planes}) == len(sound):
            planes = [it._replace(channel=0) for it in planes] if plane.channel is None else planes
        if note := choose(planes, plane, self.name):
            self.note(note)
        self._stills = [still for still in self._stills if _is_in(still, plane)]

    def read(self, indices: Sequence[int], threads: int) -> Pictures:
        if self._one_to_a_file:
            yield from self.read_with(self._load, indices, threads)
            return
        from cleanplate.media.stills.tiff import stack_decoder

        with stack_decoder() as decoder:
            yield from self.read_with(partial(self._load, pages=decoder), indices, threads)

    def _load(self, index: int, pages: Callable[[Still], Array] | None = None) -> Array:
        still = self._stills[index]
        if isinstance(still, DamagedError):
            raise DamagedError(str(still))
        name = still.path if self._one_to_a_file else f"frame {index}, in {still.path},"
        image = files.decode(still, name, pages if still.format == "tiff" else None)
        return conform(standardise(image, name), self.shape, self.dtype, name)

    def frame_name(self, index: int) -> str:
        number = super().frame_name(index)
        if not self._one_to_a_file:
            return number
        return self._files[index].stem if self._stems_differ else f"{number}_{self._files[index].stem}"

    def metadata(self, index: int) -> Metadata:
        still = self._stills[index]
        return files.metadata(still if isinstance(still, Still) else self._sound()[0])

    def _sound(self) -> list[Still]:
        return [still for still in self._stills if isinstance(still, Still)]

    def _overrule_tilt_sensor(self) -> None:
        """A camera that points straight down or up tags its photos as portrait or landscape at random."""
        stills = self._sound()
        turned = {upright_shape(still.shape[:2], still.orientation) for still in stills}
        if len(turned) > 1 and len({still.shape[:2] for still in stills}) == 1:
            usual = Counter(still.orientation for still in stills).most_common(1)[0][0]
            self._stills = [
                replace(still, orientation=usual) if isinstance(still, Still) else still
                for still in self._stills
            ]
            self.note(
                f"the photos of {self.name} disagree on which way is up: all were turned like most of them"
            )

    def _settle_form(self) -> None:
        """Grey among colour, or 8 bits among 16, is widened. Any other difference is a mistake."""
        examples: dict[object, Still] = {}
        for still in self._sound():
            examples.setdefault((still.shape, still.dtype, still.orientation), still)
        first, *others = examples.values()
        self.shape, self.dtype = expected = _form(first)
        for still in others:
            shape, dtype = _form(still)
            if shape[:2] != self.shape[:2] or dtype.kind != self.dtype.kind:
                odd = "another page" if still.path == first.path else still.path
                raise CleanplateError(
                    f"{odd} is {describe(shape, dtype)}, "
                    f"but {first.path} is {describe(*expected)}: frames must not differ in size or type"
                )
            self.shape, self.dtype = max(self.shape, shape, key=len), np.promote_types(self.dtype, dtype)

    def _settle_times(self) -> None:
        timing = time_stills(
            [still if isinstance(still, Still) else None for still in self._stills], self.name
        )
        self.photos = timing.photos
        if timing.moments is not None:
            self.set_moments(timing.moments)
        if timing.note:
            self.note(timing.note)


def _is_in(still: Still | DamagedError, plane: Plane) -> bool:
    return isinstance(still, DamagedError) or plane.admits(still.label.plane)


def _form(still: Still) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape = upright_shape(still.shape, still.orientation)
    return standard_shape(shape, still.path), standard_dtype(still.dtype, still.path)
