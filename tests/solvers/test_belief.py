"""The engine against a plain transcription of the paper's equations 6 and 7."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleanplate.compute import open_device
from cleanplate.imaging.levels import Levels
from cleanplate.plate.baselines.lbp import paper_energy, smoothness_energy
from cleanplate.solvers.belief import Energy, best_labels, minimise, propagate
from cleanplate.solvers.cost_volume import UNIT, coarsen, slot, volume_of_frames, volume_of_planes

BYTES = Levels(0.0, 1.0)
SIDES = ((0, -1), (0, 1), (-1, 0), (1, 0))


def random_frames(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def unpacked(volume, columns):
    """(rows, columns, labels, channels), in levels."""
    rows = [
        [volume[(y + x) % 2, y, ..., slot(x // 2)] for x in range(columns)] for y in range(volume.shape[1])
    ]
    return np.array(rows) / UNIT


def pixels(frames):
    return np.moveaxis(frames.astype(int), 0, 2)


def distances(one, other):
    return np.abs(one[:, None] - other[None]).sum(axis=2)


def data_term(colours):
    return (distances(colours, colours) + 10_000 * np.eye(len(colours))).min(axis=1)


def plain_propagation(costs, pair_cost, iterations):
    """messages[y, x, side] came from that side. The colours of the chessboard take turns."""
    rows, columns, labels = costs.shape
    messages = np.zeros((rows, columns, 4, labels))
    for _, colour, p in itertools.product(range(iterations), range(2), list(np.ndindex(rows, columns))):
        for side, step in enumerate(SIDES):
            q = p[0] + step[0], p[1] + step[1]
            if sum(p) % 2 == colour and 0 <= q[0] < rows and 0 <= q[1] < columns:
                others = costs[p] + np.delete(messages[p], side, axis=0).sum(axis=0)
                messages[q][side ^ 1] = (pair_cost(p, q) + others[:, None]).min(axis=0) - others.min()
    return messages


def ordered_for(name):
    """The host, running the loops that it would give a device of this name."""
    device = open_device("cpu")
    device.name = name
    return device


both_orders = pytest.mark.parametrize("order", ["cpu", "cuda"])
grids = given(st.integers(0, 999), st.integers(2, 7), st.integers(1, 5), st.integers(1, 7))


@both_orders
@grids
def test_the_papers_energy_follows_equations_6_and_7(order, seed, labels, rows, columns):
    cpu, frames = ordered_for(order), random_frames(seed, labels, rows, columns)
    colours, energy = pixels(frames), paper_energy(cpu, frames, BYTES, 2.0)
    costs = np.array([[2 * data_term(pixel) for pixel in row] for row in colours])
    expected = plain_propagation(costs, lambda p, q: distances(colours[p], colours[q]), 3)
    messages = minimise(cpu, energy, 1, 3)
    np.testing.assert_array_equal(unpacked(messages, columns), expected.swapaxes(2, 3))
    np.testing.assert_array_equal(
        best_labels(cpu, energy, messages), (costs + expected.sum(axis=2)).argmin(axis=2)
    )


@both_orders
@pytest.mark.parametrize("shape", [(6, 4, 5), (3, 2, 64), (4, 3, 67)])
def test_seam_costs_follow_the_same_equations(order, shape):
    cpu, frames = ordered_for(order), random_frames(1, *shape)
    colours, costs = pixels(frames), np.random.default_rng(2).integers(0, 300, shape).astype(np.float32)
    energy = Energy(
        volume_of_planes(cpu, costs[:, None]), volume_of_frames(cpu, frames, BYTES), shape[2], 200
    )

    def seam(p, q):
        return sum(np.minimum(distances(colours[node], colours[node]), 200) for node in (p, q))

    expected = plain_propagation(np.moveaxis(costs, 0, 2), seam, 4)
    np.testing.assert_array_equal(unpacked(minimise(cpu, energy, 1, 4), shape[2]), expected.swapaxes(2, 3))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [(1, 7), (7, 1)])
def test_the_minimum_on_a_chain_is_exact(cpu, seed, shape):
    frames = random_frames(seed, 3, *shape)
    chain = pixels(frames).reshape(7, 3, 3)
    costs = np.array([data_term(pixel) for pixel in chain])

    def total(labels):
        return costs[range(7), labels].sum() + np.abs(np.diff(chain[range(7), labels], axis=0)).sum()

    energy = paper_energy(cpu, frames, BYTES, 1.0)
    found = best_labels(cpu, energy, minimise(cpu, energy, 3, 7)).ravel()
    assert total(found) == min(map(total, itertools.product(range(3), repeat=7)))


@pytest.mark.parametrize("shape", [(4, 6), (5, 9), (1, 3), (3, 130)])
def test_coarsening_averages_blocks_and_repeats_the_border(cpu, shape):
    frames = random_frames(0, 2, *shape)
    padded = np.pad(pixels(frames), [(0, size % 2) for size in shape] + [(0, 0)] * 2, mode="edge")
    expected = sum(padded[y::2, x::2] for y, x in np.ndindex(2, 2)) / 4
    coarse = coarsen(cpu, volume_of_frames(cpu, frames, BYTES), shape[1], 2)
    np.testing.assert_array_equal(unpacked(coarse, expected.shape[1]), 2 * expected)


def test_scales_carry_a_decision_across_a_wide_flat_object(cpu):
    frames = np.full((2, 64, 64), 100, np.uint8)
    frames[0, 8:56, 8:56] = 200
    energy = paper_energy(cpu, frames, BYTES, 0.0)

    def energies(scales):
        steps = propagate(cpu, energy, scales, 4)
        return [smoothness_energy(cpu, frames, best_labels(cpu, energy, messages)) for messages in steps]

    single = energies(1)
    assert single[0] > single[-1] > energies(6)[-1] == 0
