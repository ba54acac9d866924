"""The other kernels, each against a slow and obvious version."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from cleanplate.imaging.levels import Levels
from cleanplate.imaging.regions import labelled
from cleanplate.imaging.sorting import median_of_some
from cleanplate.plate.estimate.blur import without_blurred
from cleanplate.plate.estimate.costs import weigh_evidence
from cleanplate.plate.estimate.poses import _greys
from cleanplate.plate.estimate.samples import frames_of, stage_samples, stretches, thumbnails_of
from cleanplate.plate.inliers import Inliers, differences, find_inliers
from cleanplate.plate.outlines import find_disputes


def window_mean(values, side):
    return ndimage.uniform_filter(values.astype(float), side, mode="nearest", axes=(-2, -1))


@pytest.fixture
def images():
    """A noisy textured scene, with another picture over part of some frames."""
    random = np.random.default_rng(0)
    frames = random.uniform(60, 160, (3, 20, 27)) + random.normal(0, 2, (6, 3, 20, 27))
    frames[:2, :, 5:14, 8:20] = random.uniform(170, 250, (3, 9, 12))
    return frames.astype(np.float32)


@pytest.mark.parametrize(("most", "step"), [(6, 1), (3, 2), (1, 6)])
def test_median_of_some(images, most, step):
    np.testing.assert_array_equal(median_of_some(images, most), np.median(images[::step], axis=0))


def test_picking_by_labels(images):
    labels = np.random.default_rng(0).integers(0, 6, (20, 27))
    np.testing.assert_array_equal(
        labelled(images, labels), np.take_along_axis(images, labels[None, None], 0)[0]
    )


def test_samples_are_gathered_from_their_batches_in_any_order(cpu):
    frames = np.random.default_rng(0).integers(0, 256, (7, 200, 300, 3), np.uint8)
    samples = list(
        stage_samples(cpu, ((frame, 255 - frame if k == 1 else None) for k, frame in enumerate(frames)))
    )
    order = [0, 1, 3, 2, 5, 6, 4]
    samples, planes = [samples[k] for k in order], np.moveaxis(frames[order], 3, 1).astype(float)
    parts = [frames_of(cpu, samples[part]) for part in stretches(samples)]
    assert len(parts) < len(samples)
    np.testing.assert_array_equal(np.concatenate(parts), frames[order])
    np.testing.assert_array_equal(thumbnails_of(cpu, samples, Levels(5.0, 2.0)), 2 * (planes - 5))
    planes[1] = 255 - planes[1]
    np.testing.assert_array_equal(thumbnails_of(cpu, samples, Levels(0.0, 1.0), later=True), planes)


def test_a_follower_that_is_also_a_sample_is_sent_once(cpu):
    frames = list(np.random.default_rng(0).integers(0, 256, (7, 200, 300), np.uint8))
    samples = list(stage_samples(cpu, pairwise(frames)))
    assert [len(sample.batch.thumbnails) for sample in samples] == [4] * 6
    np.testing.assert_array_equal(thumbnails_of(cpu, samples, Levels(0.0, 1.0), later=True)[:, 0], frames[1:])


def test_rims_of_disputed_regions(cpu, images):
    random, guide = np.random.default_rng(1), images[5]
    images[2, :, :3, 20:] += 60
    apart, extra = np.abs(images - guide).mean(axis=1), random.random((6, 20, 27), np.float32)
    found = find_disputes(cpu, images, guide, apart > 5, extra)
    labels, count = ndimage.label(apart > 5, np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)]))
    region, cells = found.cells(np.ones(count, bool))
    assert len(region) == np.count_nonzero(labels) and (labels[cells] == region + 1).all()

    expected = np.zeros((count, len(found.rims)))
    for n, *cell in np.argwhere(labels):
        sums, frame = expected[labels[n][*cell] - 1], images[n]
        differs = {tuple(at): apart[n][at] > 5 for at in np.ndindex(20, 27)}
        sums[-1] += extra[n][*cell]
        for step in np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]):
            at = {k: tuple(cell + k * step) for k in range(-1, 3)}
            sums[0] += not differs.get(at[1], False)
            if differs.get(at[1], True):
                continue
            inner, outer = at[-1 if differs.get(at[-1]) else 0], at[1 if differs.get(at[2], True) else 2]
            edge = frame[:, *inner] - frame[:, *outer]
            steps = np.abs(guide[:, *inner] - guide[:, *outer]).mean(), np.abs(edge).mean()
            vote = max(0, 1 - 2 * apart[n][outer] / apart[n][inner]) * (steps[0] - steps[1]) / max(*steps, 10)
            sums[1:3] += max(vote, 0), max(-vote, 0)
    np.testing.assert_allclose(np.transpose(found.rims), expected, rtol=1e-4, atol=1e-3)


def test_evidence(cpu, images):
    images[3] *= 0.7
    followers = images + np.float32(2)
    found = weigh_evidence(cpu, images, followers)
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)], mode="edge").astype(float)
    ends = (padded[..., 1:-1, :-2], padded[..., 1:-1, 2:]), (padded[..., :-2, 1:-1], padded[..., 2:, 1:-1])
    slopes = np.stack([(after - before).mean(axis=1) for before, after in ends], axis=1)

    def apart(values):
        return np.abs(values[:, None] - values[None]).mean(axis=2)

    products = window_mean(np.einsum("adyx,bdyx->abyx", slopes, slopes), 5) + 4 * (apart(images) < 4)
    energies = window_mean((slopes**2).sum(axis=1), 5)[:, None] + 4 * (apart(images) < 4)
    same = products > 0.75 * np.sqrt(energies * energies.swapaxes(0, 1))
    alike = np.maximum(0, 1 - apart(window_mean(images, 5)) / 10)
    matches = (same * (1 + alike) / 2).sum(axis=1) + 0.5
    rims = 0
    for before, after in ends:
        steps, one, other = np.abs(after - before).mean(axis=1), apart(before), apart(after)
        boundary = np.abs(one - other) - 12 * np.maximum(np.minimum(one, other) - 4, 0)
        rims += np.clip(np.minimum(steps[:, None] - steps[None], boundary), 0, 30)
    votes = np.minimum(matches - 0.5, 2) / matches
    means = window_mean(images, 5)
    brighter = (same & ((means[None] - means[:, None]).min(axis=2) > 10)).sum(axis=1)
    expected = matches, 2, (rims * votes).sum(1) / votes.sum(0), brighter
    for ours, plain in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, plain, atol=0.01)
    assert found.rims[0].sum() > 2 * found.rims[5].sum()


def test_differences_weigh_light_and_hue(cpu, images):
    estimate = images[5]
    light, usual = images.mean(axis=1, keepdims=True), estimate.mean(axis=0)
    hue = np.abs(images * usual - estimate * light).mean(axis=1) / np.maximum(light, usual)[:, 0]
    expected = 0.6 * np.abs(light - usual)[:, 0] + 1.5 * hue
    np.testing.assert_allclose(differences(cpu, images, estimate), expected, atol=0.51)


def test_inliers_leave_out_objects_their_margins_and_excluded_samples(cpu, images):
    excluded = np.zeros((6, 20, 27), np.uint8)
    excluded[3, :2] = 1
    found = find_inliers(cpu, images, images[5], np.full((20, 27), 20.0), excluded)
    objects = window_mean(differences(cpu, images, images[5]), 3) > 20
    near = ndimage.binary_dilation(objects, axes=(1, 2))
    np.testing.assert_array_equal(found.mask, ~near & ~excluded.astype(bool))
    np.testing.assert_array_equal(found.support, found.mask.sum(axis=0))
    np.testing.assert_allclose(found.mean, (images * found.mask[:, None]).sum(0) / found.support, atol=1e-3)


def test_blurred_frames_count_only_where_too_few_sharp_ones_do(cpu, images):
    guide, shows = images[5], np.ones((6, 20, 27), np.uint8)
    images[0] = ndimage.uniform_filter(guide, 3, axes=(1, 2))
    shows[1, 3:16, 6:22] = shows[2, :10] = 0
    expected = shows.copy()
    expected[0] = shows[1:].sum(axis=0) < 4
    np.testing.assert_array_equal(without_blurred(cpu, images, Inliers(shows, guide, None)), expected)


def test_greys_are_means_of_the_channels(cpu, images):
    np.testing.assert_allclose(_greys(cpu, images), images.mean(axis=1), rtol=1e-5)
