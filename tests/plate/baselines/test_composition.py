import numpy as np

from cleanplate.plate.baselines.labelling import compose_gradients, compose_pixels


def test_gradients_hide_an_exposure_step_and_keep_the_mean(cpu):
    random = np.random.default_rng(0)
    scene, labels = random.uniform(0, 100, (12, 15, 3)), random.integers(0, 2, (12, 15), np.int16)
    frames = np.array([scene, scene + 30], np.float32)
    copied = compose_pixels(cpu, frames, labels)
    np.testing.assert_array_equal(copied, np.where(labels[..., None], frames[1], frames[0]))
    np.testing.assert_allclose(compose_gradients(cpu, frames, labels), scene + 30 * labels.mean(), atol=0.01)


def test_gradients_bring_back_no_outline_of_what_was_left_out(cpu):
    frames, labels = np.full((2, 12, 15), 100, np.float32), np.zeros((12, 15), np.int16)
    frames[0, 3:9, 4:10], labels[3:9, 4:10] = 20, 1
    np.testing.assert_allclose(compose_gradients(cpu, frames, labels), 100, atol=0.01)
