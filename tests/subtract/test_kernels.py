"""Each fast kernel beside a slow, obvious version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import slopes
from scipy import ndimage

from cleanplate.compute import open_device
from cleanplate.imaging.colour import opponent
from cleanplate.plate.variation import TEXTURE
from cleanplate.register.light import Light
from cleanplate.subtract import compare, seeds
from cleanplate.subtract.contact_shadows import cut_contact_shadows
from cleanplate.subtract.full_size import interpolate

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 40), st.integers(1, 70))
randoms = st.integers(0, 999).map(np.random.default_rng)


def shifted(plane, dy, dx):
    return ndimage.shift(plane, (-dy, -dx), order=0, mode="nearest")


@given(sizes, randoms, st.integers(1, 4))
def test_enlarging_matches_scipy(size, random, factor):
    cells = random.random(size, np.float32)
    expected = ndimage.zoom(cells, factor, order=1, mode="nearest", grid_mode=True)
    assert np.allclose(interpolate(cells, factor, expected.shape), expected, atol=1e-4)


def compared_at_random(random, size):
    plate, frame = random.uniform(60, 140, (3, *size)), random.normal(0, 25, (3, *size))
    frame = plate * random.choice([0.5, 0.8, 1], size) + frame * random.choice([0.1, 1], size)
    root = random.normal(0, 3, (*size, 3, 3))
    covariance = root @ root.swapaxes(-1, -2)
    entries = [covariance[..., i, j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]
    model = np.float32([[*plate, *entries, random.uniform(0, 400, size)]])
    light = Light(np.ones((1, 6, *(-(-side // 8) for side in size)), np.float32), None, None, None, None)
    compared = compare.compare(
        CPU, np.float32([frame]), model, light, np.zeros(1, np.float32), (0.5, 0.5, 0.5), 255
    )
    return frame, plate, covariance, model, compared


@given(sizes, randoms)
def test_comparison_is_mahalanobis(size, random):
    frame, plate, covariance, _, compared = compared_at_random(random, size)
    metric = np.linalg.inv(covariance + np.diag([8, 9, 9]) ** 2)

    def distance_from(gain):
        change = np.stack(opponent(frame + 8 - gain * (plate + 8)), -1)
        return np.sqrt(np.einsum("...i,...ij,...j", change, metric, change))

    assert np.allclose(compared.change[0], opponent(frame - plate), atol=1e-3)
    assert np.allclose(compared.distance[0], distance_from(1), atol=1e-3)
    shade = np.clip(2 - np.min([distance_from(gain) for gain in np.linspace(0.7, 1, 200)], axis=0), 0, 1)
    assert np.allclose(compared.soft_shadow[0], shade * (compared.change[0, 0] < 0), atol=0.01)


@given(sizes, randoms)
def test_seeds_match_whole_array_arithmetic(size, random):
    *_, model, compared = compared_at_random(random, size)
    colour, change, far, contrast, soft, hard = (np.float64(plane[0]) for plane in compared)
    tolerance, found = model[0, TEXTURE], seeds.automatic_seeds(CPU, compared, model)
    edge, old = slopes(colour), slopes(colour - change)
    ratio = (colour[0] + 8) / np.maximum(colour[0] + 8 - change[0], 1)
    retextured = np.square(edge[:, 0] - ratio * old[:, 0]).sum(axis=0) / (tolerance + 9)
    smooth = np.minimum(tolerance / (14 * (np.square(edge[:, 0]).sum(0) + 2)), 6)
    retextured, proven_smooth = np.maximum(retextured, smooth), (smooth == 6) & (far > 1.9)
    same = np.clip(2 - np.sqrt(ndimage.uniform_filter(retextured, 3, mode="nearest").clip(0)), 0, 1)
    core, steps = np.minimum(hard - 1, 2 - retextured / 2), ((0, 0), (0, -2), (0, 2), (-2, 0), (2, 0))

    def near(plane, dy, dx):
        inside = shifted(np.indices(size)[1], 0, dx) == np.indices(size)[1] + dx
        return np.where(inside, shifted(plane, dy, dx), shifted(plane, dy, 0))

    deep = np.max([near(core, *step) for step in steps], axis=0)
    shadow = np.maximum(soft * same, np.minimum(hard, deep).clip(0, 1))
    peak = ndimage.maximum_filter(contrast, 5, mode="nearest")
    flanks = np.minimum(
        *(
            np.maximum(near(contrast, *a), near(contrast, *b))
            for a, b in (((0, -3), (0, 3)), ((-3, 0), (3, 0)))
        )
    )
    thin = np.clip(1 - 2 * flanks / (contrast + 1e-3), 0, 1) * 4 / (4 + tolerance) * (1 - shadow)
    lone, proof = (thin > 0.5), far > 4
    far = np.maximum(far, np.clip(2 * thin, 0, 1) * contrast / 9.6)
    solid = np.clip(5 * contrast / (peak + 1e-3) - 0.5 + np.clip(4 * thin, 0, 1), 0, 1)
    foreground = np.clip(far * (1 - shadow) / 1.9 - 0.5, 0, 1) * solid * (1 + 5 * thin * far)
    background = 0.5 * np.clip(2.5 - far / 0.6, 0, 1) * same
    excused = (0.5 * (1 - solid) + 0.2 * shadow) * np.clip(far - 0.5, 0, 1)
    proof &= (
        np.square(edge).sum(axis=(0, 1)) > 4 * ratio.clip(1, 2.5) ** 2 * np.square(old).sum(axis=(0, 1)) + 25
    )
    assert np.allclose(found.peak[0], peak)
    assert np.allclose(found.values[0], foreground - background - excused - 0.02, rtol=1e-3, atol=5e-3)
    assert (found.proof[0] == np.maximum(proof | proven_smooth, 3 * (lone & (far > 8)))).all()


@pytest.mark.parametrize(("top", "cut"), [([20] * 10, True), (np.linspace(80, 20, 10), False)])
def test_a_fade_is_a_contact_shadow_only_if_the_top_is_abrupt(top, cut):
    brightness, mask = np.full((50, 60), 100, np.uint8), np.zeros((50, 60), bool)
    brightness[10:40, 10:50] = np.concatenate([top, [20] * 10, np.linspace(20, 80, 10)])[:, None]
    mask[10:40, 10:50] = True
    cut_contact_shadows(mask, brightness)
    assert mask[10:31, 10:50].all() and (mask[31:40, 10:50] != cut).all()
