"""Each fast pixel operation beside a slow, obvious version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import block_means
from scipy import ndimage
from skimage.measure import label, regionprops

from cleanplate.compute import open_device
from cleanplate.imaging.grid import reduce_frames, swap_red_and_blue
from cleanplate.imaging.levels import Levels
from cleanplate.imaging.median import median_rows
from cleanplate.imaging.regions import block_reduce, dilate, labelled, pool
from cleanplate.imaging.runs import find_regions
from cleanplate.imaging.sorting import median_of_some

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 40), st.integers(1, 70))
randoms = st.integers(0, 999).map(np.random.default_rng)


@given(sizes, randoms, st.sampled_from([1, 2, 3, 9]), st.sampled_from([(), (3,)]))
def test_reduce_takes_block_means(size, random, factor, channels):
    frames = random.integers(0, 256, (2, *size, *channels), np.uint8)
    expected = (block_means(np.moveaxis(frames.reshape(2, *size, -1), 3, 1), factor) - 5) * 2
    assert np.allclose(reduce_frames(CPU, frames, factor, Levels(5, 2)), expected, atol=1e-3)


@given(sizes, randoms)
def test_swap_reverses_channels(size, random):
    image = random.integers(0, 256, (*size, 3), np.uint8)
    assert (swap_red_and_blue(image) == image[..., ::-1]).all()


@given(sizes, randoms, st.floats(0, 1))
def test_regions_match_scikit_image(size, random, share):
    mask = ndimage.uniform_filter(random.random(size), 2) < share
    regions, expected = find_regions(mask), regionprops(label(mask))
    for found, region in zip(regions.table.tolist(), expected, strict=True):
        top, left, bottom, right = region.bbox
        assert found[:5] == [left, top, right - left, bottom - top, region.area]
        assert found[5:7] == pytest.approx(region.centroid[::-1])
        assert found[8:] == pytest.approx((region.axis_major_length, region.axis_minor_length), abs=1e-3)
    assert (
        find_regions(mask, False).areas.tolist() == np.bincount(ndimage.label(~mask)[0].ravel())[1:].tolist()
    )


def test_orientation_turns_clockwise_on_the_screen():
    for mask, degrees in (
        (np.ones((1, 9), bool), 0),
        (np.eye(9, dtype=bool), 45),
        (np.ones((9, 1), bool), 90),
    ):
        assert find_regions(mask).table[0, 7] == pytest.approx(degrees)


def test_a_mask_with_more_runs_than_expected():
    mask = np.zeros((3, 1000), bool)
    mask[:, ::2] = True
    assert find_regions(mask).areas.tolist() == [3] * 500


@given(st.integers(0, 999), st.integers(1, 45), st.sampled_from([np.uint8, np.uint16, np.float32]))
def test_median_of_the_frames_that_count(seed, count, dtype):
    random = np.random.default_rng(seed)
    values, shows = random.integers(0, 256, (count, 5, 20)).astype(dtype), random.random((count, 4, 4)) < 0.6
    shows[0] |= ~shows.any(axis=0)
    expected = np.nanmedian(np.where(shows.repeat(2, 1).repeat(6, 2)[:, 3:, :20], values, np.nan), axis=0)
    found = median_rows(open_device("cpu"), values, shows.view(np.uint8), (2, 6), 3)
    np.testing.assert_array_equal(found, expected if dtype == np.float32 else np.rint(expected))


@given(st.integers(0, 999))
def test_neighbourhoods_and_blocks(seed):
    values = np.random.default_rng(seed).integers(0, 50, (9, 14))
    blocks = np.pad(values, ((0, 3), (0, 2))).reshape(3, 4, 4, 4)
    np.testing.assert_array_equal(dilate(values, 2), ndimage.maximum_filter(values, 5))
    np.testing.assert_array_equal(block_reduce(np.add, values, 4), blocks.sum((1, 3)))
    np.testing.assert_array_equal(pool(values > 47, 4), (blocks > 47).any((1, 3)))


@pytest.mark.parametrize(("most", "step"), [(6, 1), (3, 2), (1, 6)])
def test_median_of_some(most, step):
    images = np.random.default_rng(0).random((6, 3, 20, 27), np.float32)
    np.testing.assert_array_equal(median_of_some(images, most), np.median(images[::step], axis=0))


def test_each_cell_is_taken_from_the_picture_that_its_label_names():
    random = np.random.default_rng(0)
    images, labels = random.random((6, 3, 20, 27), np.float32), random.integers(0, 6, (20, 27))
    np.testing.assert_array_equal(
        labelled(images, labels), np.take_along_axis(images, labels[None, None], 0)[0]
    )
