from importlib.util import find_spec

import numpy as np
import pytest
from scipy import ndimage

import cleanplate
from cleanplate.solvers.walk import Graph

GRAPH_CUTS = pytest.mark.skipif(not find_spec("maxflow"), reason="the graph-cuts extra is not installed")


def f_measure(masks, truth):
    masks, truth = np.asarray(masks, bool), np.asarray(truth, bool)
    return 2 * (masks & truth).sum() / (masks.sum() + truth.sum())


def masks_of(source, plate=None, **options):
    return np.stack([result.mask for result in cleanplate.segment(source, plate, **options)])


def noisy(frames, noise=2, seed=0):
    frames = np.asarray(frames, np.float32)
    frames = frames + noise * np.random.default_rng(seed).standard_normal(frames.shape, np.float32)
    return frames.round().clip(0, 255).astype(np.uint8)


def block_means(planes, side):
    padded = np.pad(
        planes, [(0, 0)] * (planes.ndim - 2) + [(0, -size % side) for size in planes.shape[-2:]], "edge"
    )
    rows, columns = padded.shape[-2:]
    return padded.reshape(*planes.shape[:-2], rows // side, side, columns // side, side).mean(axis=(-3, -1))


def slopes(planes):
    return np.stack([ndimage.correlate1d(planes, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (-1, -2)])


def random_graph(random, shape):
    right, down = random.uniform(0.01, 1, (2, *shape)).astype(np.float32)
    right[..., -1], down[..., -1, :] = 0, 0
    return Graph(right, down)
