"""What each still format provides."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.planes import FIRST_PLANE, Plane
from cleanplate.media.recording import Metadata


class Label(NamedTuple):
    """What a scientific instrument says of one picture."""

    plane: Plane = FIRST_PLANE
    elapsed: float | None = None
    """Seconds on its clock."""
    interval: float | None = None
    """Seconds to the next picture of this plane, as it was set."""


UNLABELLED = Label()


@dataclass(frozen=True, slots=True)
class Still:
    """One picture as its header describes it, before any pixel is read."""

    path: Path
    format: str
    """The module of this package that decodes it."""
    shape: tuple[int, ...]
    """As stored, with any alpha."""
    dtype: np.dtype[Any]
    orientation: int = 1
    """As in EXIF."""
    taken: float | None = None
    """Seconds on a photo camera's clock, which may count only whole ones."""
    place: int = 0
    """Where in its file the format finds it again."""
    label: Label = UNLABELLED


class Format(Protocol):
    """A module that reads one kind of file. It may raise anything on damage."""

    def inspect(self, path: Path, notes: list[str]) -> list[Still]: ...

    def decode(self, still: Still) -> Array: ...

    def metadata(self, still: Still) -> Metadata: ...


def import_extra(module: str, package: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise CleanplateError(
            f"{path} needs a library that is not installed: pip install {package}"
        ) from None
