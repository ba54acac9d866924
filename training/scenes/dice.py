"""Random choices, in the few forms that scenes need."""

import math
from collections.abc import Mapping

import numpy as np


class Dice:
    def __init__(self, *seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def around(self, reach: float) -> float:
        return self.between(-reach, reach)

    def scale(self, low: float, high: float) -> float:
        """Each doubling is as likely as the next."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def whole(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick[T](self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.random.choice(len(shares), p=shares / shares.sum())]

    def normal(self, *shape: int) -> np.ndarray:
        return self.random.standard_normal(shape, np.float32)

    def seed(self) -> int:
        return self.whole(0, 2**31)
