import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import GRAPH_CUTS, f_measure, masks_of, random_graph
from scipy import sparse
from scipy.sparse.linalg import splu
from skimage.color import rgb2lab

from cleanplate.compute import open_device
from cleanplate.evaluate.scenes import Scene
from cleanplate.solvers.walk import Graph
from cleanplate.subtract.deciders import converged, random_walker
from cleanplate.subtract.graph import WEIGHT_FLOOR, build_graph, to_lab

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 12), st.integers(1, 12))


def planar(image):
    return np.ascontiguousarray(np.moveaxis(image, 2, 0)[None], np.float32)


def papers_weights(image, sigma):
    """Equation 3, edge by edge."""
    lab, (height, width) = rgb2lab(image), image.shape[:2]
    weights = sparse.lil_array((height * width, height * width))
    for y, x in np.ndindex(height, width):
        for j, i in ((y, x + 1), (y + 1, x)):
            if j < height and i < width:
                weight = np.exp(-np.square(lab[y, x] - lab[j, i]).sum() / sigma) + WEIGHT_FLOOR
                weights[y * width + x, j * width + i] = weights[j * width + i, y * width + x] = weight
    return weights.tocsr()


def papers_labels(image, plate, ta, tb, sigma, c):
    """Equations 5 to 8: one solve for each label."""
    weights = papers_weights(image, sigma)
    transition = sparse.diags_array(1 / weights.sum(axis=1)) @ weights
    solver = splu((sparse.eye_array(weights.shape[0]) - (1 - c) * transition).tocsc())
    difference = np.sqrt(np.square(image.astype(float) - plate).mean(axis=2)).ravel()
    foreground, background = (c * solver.solve(seeds * 1.0) for seeds in (difference > tb, difference < ta))
    return (foreground > background).reshape(image.shape[:2])


def test_lab_matches_scikit_image():
    image = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    assert np.abs(to_lab(CPU, planar(image)) - planar(rgb2lab(image))).max() < 0.15
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
    assert np.abs(to_lab(CPU, planar(grey))[0, 0] - rgb2lab(grey.repeat(3, 2))[..., 0]).max() < 0.05


@given(sizes, st.integers(0, 99), st.floats(5, 50))
def test_weights_match_equation_3(size, seed, sigma):
    random = np.random.default_rng(seed)
    image = (random.integers(0, 240, 3) + random.integers(0, 16, (*size, 3))).astype(np.uint8)
    graph = build_graph(CPU, to_lab(CPU, planar(image)), sigma)
    ours = converged.weight_matrix(Graph(graph.right[0], graph.down[0]))
    assert np.abs((ours - papers_weights(image, sigma)).toarray()).max() < 0.02


@pytest.mark.parametrize("restart", [0.0002, 0.004, 0.05])
def test_converged_walk_has_the_labels_of_the_papers_direct_solve(restart):
    scene = Scene(128, 96, 2, noise=12)
    frames, _ = scene.render()
    masks = masks_of(frames, scene.plate, ta=14, tb=20, sigma=10, restart=restart, solver="converged")
    expected = papers_labels(frames[0], scene.plate, 14, 20, 10, restart)
    from skimage.morphology import remove_small_objects

    assert expected.mean() > 0.03
    assert (masks[0] == remove_small_objects(expected, max_size=3, connectivity=2)).mean() >= 0.999


@pytest.mark.parametrize(
    ("method", "solver"),
    [
        ("rwr", "fast"),
        ("rwr", "converged"),
        ("random-walker", "fast"),
        pytest.param("graph-cuts", "fast", marks=GRAPH_CUTS),
    ],
)
@pytest.mark.parametrize(("level", "expected"), [(100, False), (120, False), (200, True)])
def test_one_kind_of_seed_or_none_gives_the_obvious_mask(method, solver, level, expected):
    frames, plate = np.full((2, 9, 11), level, np.uint8), np.full((9, 11), 100, np.uint8)
    assert (masks_of(frames, plate, ta=14, tb=28, method=method, solver=solver) == expected).all()


@pytest.mark.parametrize(
    "method", ["threshold", pytest.param("graph-cuts", marks=GRAPH_CUTS), "random-walker"]
)
def test_only_the_walk_overrules_a_wrong_seed(method):
    plate = np.full((40, 40), 100, np.uint8)
    frames = np.stack([plate, plate])
    frames[:, 10:30, 10:30] = 200
    plate[18:22, 18:22] = 200  # A flaw in the plate, which makes background seeds inside the subject.
    assert masks_of(frames, plate, ta=14, tb=28)[0, 10:30, 10:30].all()
    mask = masks_of(frames, plate, ta=14, tb=28, method=method)[0]
    assert mask.sum() == 400 - 16 and not mask[18:22, 18:22].any()


@pytest.mark.parametrize("method", ["rwr", pytest.param("graph-cuts", marks=GRAPH_CUTS), "random-walker"])
def test_the_graph_settles_what_a_threshold_cannot(method):
    plate = np.full((40, 40), 100, np.uint8)
    frames = np.stack([plate, plate])
    frames[:, 10:30, 10:30] = np.linspace(120, 135, 20)  # Half of it lies between the thresholds.
    assert masks_of(frames, plate, ta=14, tb=28, method=method)[0].sum() == 400
    assert masks_of(frames, plate, ta=14, tb=28, method="threshold")[0].sum() < 200


@GRAPH_CUTS
@given(st.integers(0, 99))
def test_graph_cuts_finds_the_cheapest_cut(seed):
    from cleanplate.subtract.deciders import graph_cuts

    graph, seeds = random_graph(np.random.default_rng(seed), (3, 3)), np.zeros((3, 3))
    seeds[0, 0], seeds[2, 2] = 1, -1

    def cost(labels):
        return (graph.right[:, :-1] * np.diff(labels, axis=1)).sum() + (
            graph.down[:-1] * np.diff(labels, axis=0)
        ).sum()

    every = (np.array([1, *free, 0], bool).reshape(3, 3) for free in np.ndindex(*[2] * 7))
    assert cost(graph_cuts.decide(graph, seeds, 0) > 0) == pytest.approx(min(map(cost, every)))


def test_random_walker_is_linear_along_an_even_chain():
    graph = Graph(np.array([[1, 1, 1, 1, 0.0]]), np.zeros((1, 5)))
    assert np.allclose(random_walker.decide(graph, np.array([[1.0, 0, 0, 0, -1]]), 0), [1, 0.5, 0, -0.5, -1])


def test_fast_and_converged_walks_score_alike():
    scene = Scene(160, 120, 8, noise=6)
    frames, truth = scene.render()
    fast, exact = (f_measure(masks_of(frames, scene.plate, solver=s), truth) for s in ("fast", "converged"))
    assert fast > 0.95 and abs(fast - exact) < 0.01
