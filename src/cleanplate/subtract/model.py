"""What segmentation takes from a background: the scene's hard shadows, and the walk's settings."""

from typing import NamedTuple

import numpy as np

from cleanplate.imaging.colour import Triple
from cleanplate.plate.background import Background, Study
from cleanplate.subtract.shadows import hard_shadow_gain, tally_darkening


class Model(NamedTuple):
    background: Background
    shadow: Triple

    @classmethod
    def of(cls, background: Background, study: Study) -> "Model":
        return cls(
            background, hard_shadow_gain(tally_darkening(study.pictures, background.planes, study.gains))
        )

    @property
    def restart(self) -> float:
        """The automatic c: the noisier the seeds, the further the walk goes to outvote wrong ones."""
        return float(np.clip(0.05 / (self.background.variation + 0.1) ** 2, 0.005, 0.2))

    @property
    def sigma(self) -> float:
        """The automatic σ, in squared Lab units: noise must not pass for edges."""
        return float(np.clip(4 * self.background.variation + 2, 2, 40))
