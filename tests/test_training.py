"""The command that makes the weights. These tests need the `train` extra."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cleanplate.subtract.features import FINE
from cleanplate.subtract.network.layers import load_filters, shipped_weights
from cleanplate.subtract.seeds import logits_of

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")

from training.examples import folded  # noqa: E402
from training.model import Model  # noqa: E402
from training.scenes import make_clip  # noqa: E402
from training.scenes.dice import Dice  # noqa: E402


def start(folder, name):
    options = f"--scenes 3 --steps 24 --batch 4 --crop 64 --every 6 --output {folder / name}.npz --folder"
    command = [sys.executable, "-m", "training", *options.split(), folder]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, text=True)


def test_training_learns_and_a_resumed_run_ends_where_a_whole_one_does(tmp_path):
    with start(tmp_path, "whole") as whole:
        losses = [float(line.split()[3].rstrip(",")) for line in whole.stdout]
    assert whole.returncode == 0 and len(losses) == 4 and losses[-1] < losses[0]
    (tmp_path / "checkpoint.pt").unlink()
    with start(tmp_path, "resumed") as stopped:
        stopped.stdout.readline()
        stopped.stdout.close()  # It stops at its next line.
    with start(tmp_path, "resumed") as resumed:
        assert 0 < len(resumed.stdout.readlines()) < 4
    with np.load(tmp_path / "whole.npz") as one, np.load(tmp_path / "resumed.npz") as other:
        for name, shipped in shipped_weights().items():
            assert one[name].shape == shipped.shape
            np.testing.assert_array_equal(one[name], other[name])


def test_the_kernels_run_the_network_that_was_trained(cpu):
    torch.manual_seed(0)
    features = np.random.default_rng(0).normal(0, 1, (2, 18, 46, 70)).astype(np.float32)
    given = torch.from_numpy(folded(features, FINE)).permute(0, 3, 1, 2)
    model = Model(given.shape[1]).eval()
    expected = torch.nn.functional.pixel_shuffle(model(given), 2).detach().numpy()
    found = logits_of(cpu, load_filters(cpu, model.weights()), features)
    np.testing.assert_allclose(found, expected, atol=0.01 * expected.std())


@pytest.mark.parametrize("seed", range(12))
def test_a_scene_depends_on_its_seed_alone(seed):
    one, again = (make_clip(Dice(seed), 96, 4) for _ in range(2))
    np.testing.assert_array_equal(one.frames, again.frames)
    assert np.shape(one.frames)[:3] == np.shape(one.subjects) == (4, 96, 96)
    assert np.min(one.subjects) >= 0 and np.max(np.add(one.subjects, one.shadows)) <= 1.001
