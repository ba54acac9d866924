"""The settings of segmentation."""

import math
import os
from dataclasses import dataclass
from typing import Literal, get_args

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError

# Not `type` statements, through which Typer would not see the choices.
Method = Literal["rwr", "threshold", "graph-cuts", "random-walker"]
Solver = Literal["fast", "converged"]
Shadows = Literal["background", "foreground", "label"]
type Region = str | os.PathLike[str] | Array | tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class MaskOptions:
    method: Method = "rwr"
    """What turns seeds into a mask."""
    sensitivity: float = 1.0
    """Above 1 finds fainter subjects, below 1 ignores more."""
    ta: float | None = None
    """The paper's Ta, in 8-bit levels. Setting Ta or Tb selects the paper's fixed-threshold method."""
    tb: float | None = None
    """The paper's Tb, in 8-bit levels. One of the two left out is taken so that Tb = 2 Ta."""
    sigma: float | None = None
    """The paper's σ, in squared Lab units. Automatic if left out."""
    restart: float | None = None
    """The paper's c, between 0 and 1. Automatic if left out."""
    solver: Solver = "fast"
    """A linear-time approximation of the walk, or iteration to convergence."""
    shadows: Shadows = "background"
    """Whether cast shadows count as background, as foreground, or get their own label."""
    roi: Region | None = None
    """Look only inside this mask image, boolean array or (x, y, width, height)."""
    min_area: int = 0
    """Drop objects of fewer pixels."""
    absorb_after: float | None = None
    """Seconds after which something that has stopped joins the background."""

    def __post_init__(self) -> None:
        for name, kind in (("method", Method), ("solver", Solver), ("shadows", Shadows)):
            if getattr(self, name) not in get_args(kind):
                choices = ", ".join(get_args(kind))
                raise CleanplateError(f"unknown {name} {getattr(self, name)!r}; choose one of {choices}")
        for name in ("sensitivity", "ta", "tb", "sigma", "absorb_after"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise CleanplateError(f"{name} must be a number above 0, not {value}")
        if self.restart is not None and not 0 < self.restart < 1:
            raise CleanplateError(f"the restart probability c must lie between 0 and 1, not {self.restart}")
        if self.ta is not None and self.tb is not None and self.ta > self.tb:
            raise CleanplateError(f"Ta ({self.ta}) must not be above Tb ({self.tb})")
        if self.thresholds and (self.shadows == "label" or self.absorb_after):
            raise CleanplateError("fixed thresholds (Ta, Tb) can neither label shadows nor absorb what stops")
        if self.min_area < 0:
            raise CleanplateError(f"min_area must not be negative, not {self.min_area}")

    @property
    def thresholds(self) -> tuple[float, float] | None:
        """(Ta, Tb) if the user fixed either."""
        if self.ta is not None:
            return self.ta, self.tb or 2 * self.ta
        return None if self.tb is None else (self.tb / 2, self.tb)
