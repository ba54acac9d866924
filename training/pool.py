"""The examples that a step may draw from: the latest scenes, made by worker processes as they are needed."""

from argparse import Namespace
from collections import deque
from concurrent.futures import Executor, Future
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cleanplate.compute import thread_count
from cleanplate.subtract.features import FINE
from training.examples import FRAMES, SIDE, Examples, stored_examples

_AHEAD = 100 * thread_count(None)  # Scenes.


class Pool:
    def __init__(self, workers: Executor, options: Namespace) -> None:
        (folder := options.folder / "scenes").mkdir(parents=True, exist_ok=True)
        self._workers, self._options, self._make = (
            workers,
            options,
            partial(stored_examples, folder, options.seed),
        )
        self._pending: deque[Future[Examples]] = deque()
        self._held, self._capacity = 0, min(options.pool, options.scenes)
        # One is made here first, so that the workers find the kernels compiled.
        self._stores = [
            torch.empty((self._capacity * FRAMES, *it.shape[1:]), dtype=it.dtype, device=options.device)
            for it in map(torch.from_numpy, self._make(0))
        ]
        self.channels = self._stores[0].shape[3]
        # Mirroring swaps the left and right cell of each fine plane.
        self._mirrored = [
            torch.tensor([c ^ 1 if c < 4 * FINE else c for c in range(it.shape[3])], device=options.device)
            for it in self._stores
        ]

    def fill(self, scenes: int) -> None:
        """Hold the last of the first so many scenes."""
        if not self._pending:
            self._held = max(self._held, scenes - self._capacity)
        while self._held < scenes:
            for scene in range(
                self._held + len(self._pending), min(self._held + _AHEAD, self._options.scenes)
            ):
                self._pending.append(self._workers.submit(self._make, scene))
            start = self._held % self._capacity * FRAMES
            for store, values in zip(self._stores, self._pending.popleft().result(), strict=True):
                store[start : start + FRAMES] = torch.from_numpy(values)
            self._held += 1

    def batch(self, step: int) -> list[Tensor]:
        """Crops of `Examples`. They depend only on the step and the scenes that are held."""
        random = np.random.default_rng([self._options.seed, step])
        chosen = torch.from_numpy(
            random.integers(0, min(self._held, self._capacity) * FRAMES, self._options.batch)
        )
        chosen = chosen.to(self._options.device, non_blocking=True)
        crop = self._options.crop // 2
        top, left = random.integers(0, SIDE // 2 - crop + 1, 2).tolist()
        crops = [
            store.index_select(0, chosen)[:, top : top + crop, left : left + crop].contiguous()
            for store in self._stores
        ]
        return (
            [it.flip(2)[..., order] for it, order in zip(crops, self._mirrored, strict=True)]
            if step % 2
            else crops
        )
