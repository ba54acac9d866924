from importlib.util import find_spec

import numpy as np
import pytest

import cleanplate

GRAPH_CUTS = pytest.mark.skipif(not find_spec("maxflow"), reason="PyMaxflow has no wheel for this Python")


def f_measure(masks, truth):
    masks, truth = np.asarray(masks, bool), np.asarray(truth, bool)
    return 2 * (masks & truth).sum() / (masks.sum() + truth.sum())


def masks_of(source, plate=None, **options):
    return np.stack([result.mask for result in cleanplate.segment(source, plate, **options)])


def noisy(frames, noise=2, seed=0):
    frames = np.asarray(frames, np.float32)
    frames = frames + noise * np.random.default_rng(seed).standard_normal(frames.shape, np.float32)
    return frames.round().clip(0, 255).astype(np.uint8)
