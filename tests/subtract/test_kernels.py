"""Each fast kernel beside a slow, obvious version."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import slopes
from scipy import ndimage

from cleanplate.compute import open_device
from cleanplate.imaging.colour import opponent
from cleanplate.register.light import Light
from cleanplate.subtract.active_tiles import find_active_tiles
from cleanplate.subtract.changes import changed_blocks
from cleanplate.subtract.features import FINE, Comparison, Pair, compare
from cleanplate.subtract.full_size import interpolate
from cleanplate.subtract.network.layers import load_filters, shipped_weights
from cleanplate.subtract.network.unet import unet
from cleanplate.subtract.regions import whole_regions
from cleanplate.subtract.seeds import learned_seeds, logits_of, with_plain_evidence

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 40), st.integers(1, 70))
randoms = st.integers(0, 999).map(np.random.default_rng)


@given(sizes, randoms, st.integers(1, 4))
def test_enlarging_matches_scipy(size, random, factor):
    cells = random.random(size, np.float32)
    expected = ndimage.zoom(cells, factor, order=1, mode="nearest", grid_mode=True)
    assert np.allclose(interpolate(cells, factor, expected.shape), expected, atol=1e-4)


def pair_of(frame, plate, statistics, local=1.0, overall=1.0):
    gains = np.full((1, 6, *(-(-side // 8) for side in frame.shape[1:])), local, np.float32)
    light = Light(gains, np.full((1, 3), overall, np.float32), None, np.zeros(1, np.float32), None)
    return Pair(np.float32([frame]), np.float32([[*plate, *statistics]]), light)


@given(sizes, randoms)
def test_features_match_whole_array_arithmetic(size, random):
    plate = random.uniform(60, 140, (3, *size))
    frame = plate * random.choice([0.5, 0.8, 1], size) + random.uniform(-25, 25, (3, *size))
    root, (quiet, busy, texture) = random.normal(0, 3, (*size, 3, 3)), random.uniform(0, 400, (3, *size))
    covariance = root @ root.swapaxes(-1, -2)
    entries = [covariance[..., i, j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]
    pair = pair_of(frame, plate, [quiet, busy, *entries, texture], 0.9, 1.1)
    found = compare(CPU, pair, SimpleNamespace(white=255, block_noise=0))

    def log(values):
        return np.minimum(4 * (values**0.25 - 1), 4)

    def squash(values):
        return 0.75 * np.sign(values) * log(1 + np.abs(values))

    seen, lit, change = (
        np.array(opponent(it)) for it in (frame + 8, 1.1 * (plate + 8), frame + 8 - 0.9 * (plate + 8))
    )
    step, ratio, quiet, busy = (
        seen[0] - lit[0],
        np.minimum(seen[0] / lit[0], 2),
        (quiet + 0.25) ** 0.5,
        (busy + 4) ** 0.5,
    )
    distance = (
        np.einsum("iyx,yxij,jyx->yx", change, np.linalg.inv(covariance + 36 * np.eye(3)), change) ** 0.5
    )
    new, old = slopes(seen)[:, 0], ratio * slopes(lit)[:, 0]
    edge, old_edge = np.hypot(*new), np.hypot(*old)
    expected = [
        *map(squash, (step / 4, step / (2 * quiet), step / busy, 2 * distance)),
        3 * step / (seen[0] + lit[0]),
        *squash((seen[1:] - ratio * lit[1:]) / 4),
        log(lit[0] / 64),
        2 * (edge - old_edge) / (edge + old_edge + 2),
        squash(np.hypot(*(new - old))),
        log(quiet) / 2,
        log(busy / 2) / 2,
        *map(
            squash,
            (
                entries[0] ** 0.5 / 6,
                texture**0.5 / 2,
                old_edge,
                np.abs(lit[1:]).sum(0) / 8,
                10 * (0.9 / 1.1 - 1),
                0.5,
            ),
        ),
    ]
    np.testing.assert_allclose(found.features[0], np.broadcast_arrays(*expected), atol=2e-3)
    np.testing.assert_allclose(found.change[0], change, atol=1e-3)
    np.testing.assert_allclose(found.contrast[0], np.linalg.norm(change, axis=0), atol=1e-3)


class PlainOperations:
    def convolve(self, name, maps, channels, size, rectify=True):
        weights, biases = (shipped_weights()[key].astype(float) for key in (name, f"{name}.bias"))
        padded = np.pad(maps, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))
        out = np.einsum("oijk,iyxjk->oyx", weights, windows, optimize=True) + biases[:, None, None]
        return out.clip(0) if rectify else out

    def pool(self, maps):
        even = np.pad(maps, [(0, 0), (0, maps.shape[1] % 2), (0, maps.shape[2] % 2)], "edge")
        return np.max([even[:, y::2, x::2] for y, x in np.ndindex(2, 2)], axis=0)

    def add(self, maps, other):
        other = other if other.shape == maps.shape else other.repeat(2, 1).repeat(2, 2)
        return maps + other[:, : maps.shape[1], : maps.shape[2]]


@settings(max_examples=10)
@given(st.tuples(st.integers(1, 60), st.integers(1, 60)), randoms)
def test_the_network_matches_plain_convolutions(half, random):
    features = random.normal(0, 0.5, (2, 18, 2 * half[0], 2 * half[1])).astype(np.float32)
    found = logits_of(CPU, load_filters(CPU, shipped_weights()), features)
    for planes, logits in zip(features, found, strict=True):
        fine = [plane[y::2, x::2] for plane in planes[:FINE] for y, x in np.ndindex(2, 2)]
        expected = unet(PlainOperations(), np.array([*fine, *planes[FINE:, ::2, ::2]]))
        folded = [plane[y::2, x::2] for plane in logits for y, x in np.ndindex(2, 2)]
        np.testing.assert_allclose(folded, expected, rtol=1e-3, atol=1e-2)


@given(st.tuples(st.integers(5, 40), st.integers(5, 70)), randoms)
def test_plain_evidence_matches_whole_array_arithmetic(size, random):
    features, logits = (
        random.uniform(-reach, reach, (1, k, *size)).astype(np.float32) for k, reach in ((18, 3), (2, 6))
    )
    contrast = random.exponential(20, (1, *size)).astype(np.float32)
    found = with_plain_evidence(CPU, logits.copy(), Comparison(features, None, contrast))
    flanks = np.max(
        [np.minimum(np.roll(contrast, 2, axis), np.roll(contrast, -2, axis)) for axis in (1, 2)], axis=0
    )
    valley = np.clip(2 - 4 * (contrast + 4) / (flanks + 4), 0, 1)
    outlier = np.clip(2 * (features[:, 3] - 1.8), 0, 1) * np.clip(2.4 - features[:, 13], 0, 1)
    expected = logits[:, 0] + 3 * outlier * (1 - valley) * np.clip(0.5 - logits[:, 1] / 4, 0, 1) - 5 * valley
    np.testing.assert_allclose(found[:, 0, 2:-2, 2:-2], expected[:, 2:-2, 2:-2], atol=1e-3)


def test_doubtful_specks_holes_and_breaks_go_but_plain_ones_stay():
    scores = np.full((1, 40, 60), -1, np.float32)
    scores[0, 5:25, 5:25] = scores[0, 35, 40:44] = scores[0, 15, 25:40] = 1
    scores[0, 20:22, 20:22] = -1
    expected = scores > 0
    scores[0, 10:13, 10:13] = scores[0, 15, 25:27] = -0.3
    scores[0, 30:33, 50:53] = 0.3
    np.testing.assert_array_equal(whole_regions(scores), expected)


def test_neighbours_settle_a_doubt_and_overrule_nothing_plain():
    own, others = np.float32([[[-0.5, 0.5, 3, -9]]]), np.float32([[[2, -2, -12, 9]]])
    seeds = np.empty((1, 1, 4), np.float32)
    learned_seeds(CPU, own, [others, others.copy()], 1, seeds)
    assert (np.sign(seeds) == [1, -1, 1, -1]).all()


def test_the_quick_look_sees_a_speck_and_a_faint_patch_but_not_noise():
    plate, statistics = np.full((3, 64, 96), 120.0), np.zeros((9, 64, 96))
    frame, statistics[0] = plate + np.random.default_rng(0).normal(0, 2, (64, 96)), 3
    frame[:, 10, 20] -= 30
    frame[:, 40:48, 70:76] -= 9
    changed = changed_blocks(CPU, pair_of(frame, plate, statistics), np.zeros(1, np.float32), 1)[0]
    assert np.argwhere(changed).tolist() == [[1, 20], *([5, x] for x in range(70, 76))]


@given(sizes, randoms)
def test_tiles_carry_what_changed_there_and_back(size, random):
    planes, changed = (
        random.random((1, 2, *size), np.float32),
        random.random((-(-size[0] // 8), size[1])) < 0.03,
    )
    tiles = find_active_tiles(changed.view(np.uint8), size)
    back = tiles.spread(tiles.squeeze(planes), -1)
    near = ndimage.maximum_filter(changed.repeat(8, 0)[: size[0]], 17)
    assert (back == planes)[:, :, near].all() and ((back == planes) | (back == -1)).all()
