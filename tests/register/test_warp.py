"""The warp beside slow, obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from register.poses import motion, sampled
from scipy import ndimage

from cleanplate.compute import open_device
from cleanplate.evaluate.scenes import Scene
from cleanplate.register.displacement import Displacement
from cleanplate.register.geometry import project, rescale
from cleanplate.register.warp import Motion, warp_pictures, warp_rows, warp_statistics

CPU = open_device("cpu")
SMOOTH = ndimage.gaussian_filter(Scene().plate, 2.5, axes=(0, 1))
randoms = st.integers(0, 999).map(np.random.default_rng)


def cubic_convolution(plane, matrix, a=-0.75):
    """Keys's equation 4, pixel by pixel. Beyond the border the picture repeats its edge."""

    def weights(place, size):
        taps = np.floor(np.clip(place, 0, size - 1)) + np.arange(-1, 3)
        s = np.abs(taps - np.clip(place, 0, size - 1))
        near, far = (a + 2) * s**3 - (a + 3) * s**2 + 1, a * (s**3 - 5 * s**2 + 8 * s - 4)
        return np.bincount(taps.clip(0, size - 1).astype(int), np.where(s < 1, near, far), size)

    out = np.empty(plane.shape)
    for y, x in np.ndindex(plane.shape):
        u, v, depth = matrix @ (x, y, 1)
        out[y, x] = weights(v / depth, plane.shape[0]) @ plane @ weights(u / depth, plane.shape[1])
    return out


@given(st.tuples(st.integers(1, 12), st.integers(1, 20)), randoms, st.sampled_from([1, 3]))
def test_pictures_match_cubic_convolution_and_clip_at_white(size, random, channels):
    pictures = random.uniform(80, 200, (2, channels, *size)).astype(np.float32)
    matrices = np.eye(3) + random.normal(0, [[0.02, 0.02, 2], [0.02, 0.02, 2], [1e-4, 1e-4, 0]], (2, 3, 3))
    expected = [
        [cubic_convolution(plane, m) for plane in one] for one, m in zip(pictures, matrices, strict=True)
    ]
    found = warp_pictures(CPU, pictures, Motion(matrices), 200)
    np.testing.assert_allclose(found, np.minimum(expected, 200), atol=0.01)


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, (3,)), (np.uint8, ()), (np.uint16, (3,))])
def test_a_band_of_stored_rows_matches_cubic_convolution(dtype, channels):
    highest, matrix = np.iinfo(dtype).max, motion(2.3, -1.6, 0.5)
    frame = np.random.default_rng(0).integers(0, highest + 1, (14, 19, *channels), dtype)
    expected = np.dstack(
        [cubic_convolution(plane, matrix) for plane in np.moveaxis(np.atleast_3d(frame), 2, 0)]
    )
    out = np.empty((1, 6, frame[0].size), dtype)
    warp_rows(CPU, frame[None], Motion(matrix[None]), 5, out)
    np.testing.assert_allclose(
        out[0], expected.clip(0, highest).reshape(14, -1)[5:11], atol=0.5 + highest * 1e-5
    )


@pytest.mark.parametrize("matrix", [np.eye(3), motion(2.3, -4.6, 3, 1e-4)])
def test_a_smooth_picture_matches_scipy(matrix):
    planes = np.moveaxis(SMOOTH, 2, 0).astype(np.float32, order="C")
    expected = [sampled(plane, matrix) for plane in planes]
    np.testing.assert_allclose(warp_pictures(CPU, planes[None], Motion(matrix[None]))[0], expected, atol=1.5)


def test_a_displacement_field_matches_scipy():
    smooth, matrix = SMOOTH.mean(axis=2, dtype=np.float32), motion(2.3, -4.6, 3)
    shifts = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 6, 8)).astype(np.float32)
    per_pixel = 40 * ndimage.zoom(shifts, (1, 40, 40), order=1, mode="nearest", grid_mode=True)
    points = project(matrix, (np.indices(smooth.shape)[::-1] + per_pixel).reshape(2, -1).T)
    expected = ndimage.map_coordinates(smooth, points.T[::-1], mode="nearest").reshape(smooth.shape)
    found = warp_pictures(CPU, smooth[None, None], Motion(matrix[None], Displacement(shifts[None], 40)))
    np.testing.assert_allclose(found[0, 0], expected, atol=1.5)


@given(st.tuples(st.integers(2, 30), st.integers(2, 30)), randoms)
def test_statistics_match_scipy(size, random):
    planes = random.random((1, 3, *size), np.float32)
    matrix = np.eye(3) + random.normal(0, [[0.02, 0.02, 2], [0.02, 0.02, 2], [1e-4, 1e-4, 0]])
    y, x = np.indices(size)
    u, v, depth = np.tensordot(matrix, [x, y, np.ones(size)], 1)
    places = np.array([v, u]) / depth
    moved = warp_statistics(CPU, planes, Motion(matrix[None]), 1, 7)[0]
    smooth, nearest, last = (
        ndimage.map_coordinates(planes[0, k], places, order=k == 0, mode="nearest") for k in range(3)
    )
    inside = ((places >= -0.5) & (places <= np.reshape(size, (2, 1, 1)) - 0.5)).all(axis=0)
    assert np.allclose(moved[0], smooth, atol=1e-4)
    assert np.mean(moved[1:] != [nearest, np.where(inside, last, 7)]) < 0.01  # Ties may round either way.


def test_uncovered_cells_and_rescaling():
    matrix = motion(5.5, -3.2, 4)
    points = project(matrix, np.indices((240, 320))[::-1].reshape(2, -1).T)
    outside = ((points < 0) | (points > (319, 239))).any(axis=1)
    np.testing.assert_array_equal(Motion(matrix[None]).uncovered((240, 320)).ravel(), outside)
    np.testing.assert_allclose(project(rescale(matrix, 4), np.array([[1.5, 1.5]])), 4 * points[:1] + 1.5)
