"""The settings of plate estimation."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal, get_args

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError

# Not `type` statements, through which Typer would not see the choices.
Method = Literal["auto", "lbp", "median", "kde", "patches", "photomontage"]
Composition = Literal["auto", "image", "gradient"]
type Hints = Mapping[int, str | os.PathLike[str] | Array]

_USUAL_FRAMES = {"auto": 40, "lbp": 10, "median": 50, "kde": 50, "patches": 15, "photomontage": 10}
_LEAST = {"frames": 2, "effort": 1, "scales": 1, "iterations": 1, "reference": 0}
_ONLY_FOR = {
    "effort": ("auto",),
    "reference": ("auto",),
    "keep": ("auto",),
    "remove": ("auto",),
    "data_weight": ("lbp",),
    "mu": ("photomontage",),
    "scales": ("lbp", "photomontage"),
    "iterations": ("lbp", "photomontage"),
    "composition": ("auto", "lbp", "photomontage"),
}


@dataclass(frozen=True, eq=False)
class PlateOptions:
    method: Method = "auto"
    """What turns frames into a plate."""
    frames: int | None = None
    """How many frames to sample. Left out: 40 for auto, 10 for lbp and photomontage, 15 or 50 otherwise."""
    effort: int = 1
    """Above 1, auto searches that many times as many frames for a background that seldom shows."""
    data_weight: float = 1.0
    """The paper's λ, for lbp. 0 serves a background that is seen only once."""
    mu: float = 1.0
    """The weight μ of Photomontage's minimum-contrast objective."""
    scales: int = 6
    """Levels of belief propagation, for lbp and photomontage."""
    iterations: int = 5
    """Iterations of belief propagation at each level, for lbp and photomontage."""
    composition: Composition = "auto"
    """Copy pixels, or copy gradients and solve for the pixels. For lbp and photomontage, auto is image."""
    reference: int | None = None
    """Source index of the frame whose camera position the plate takes. Left out, a typical one."""
    keep: Hints = field(default_factory=dict)
    """Source frame index -> mask image or boolean array: what belongs in the plate."""
    remove: Hints = field(default_factory=dict)
    """Source frame index -> mask image or boolean array: what must not be in the plate."""

    def __post_init__(self) -> None:
        for name, kind in (("method", Method), ("composition", Composition)):
            if getattr(self, name) not in get_args(kind):
                choices = ", ".join(get_args(kind))
                raise CleanplateError(f"unknown {name} {getattr(self, name)!r}; choose one of {choices}")
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise CleanplateError(f"{name} must be a whole number of at least {least}, not {value}")
        for name in ("data_weight", "mu"):
            if not 0 <= getattr(self, name) < math.inf:
                raise CleanplateError(f"{name} must be a number of at least 0, not {getattr(self, name)}")
        for index in (*self.keep, *self.remove):
            if not (isinstance(index, Integral) and index >= 0):
                raise CleanplateError(f"a hint needs the index of its frame, counted from 0, not {index!r}")
        for name, methods in _ONLY_FOR.items():
            if self.method not in methods and getattr(self, name) != getattr(PlateOptions, name, {}):
                raise CleanplateError(f"{name} applies to method {' and '.join(methods)}, not {self.method}")

    @property
    def sample_size(self) -> int:
        return self.frames or _USUAL_FRAMES[self.method]
