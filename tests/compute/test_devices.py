import ctypes
import gc
import json
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pretend_gpu
import pytest
from measures import masks_of

import cleanplate
from cleanplate.compute import open_device, ordered_map
from cleanplate.evaluate.scenes import Scene


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(params=["pretend", "real"])
def gpu(request, monkeypatch):
    if request.param == "pretend":
        pretend_gpu.install(monkeypatch)
    try:
        return open_device("cuda")
    except cleanplate.CleanplateError as error:
        pytest.skip(str(error))


def test_cuda_loops_match_the_cpu_under_the_simulator():
    differences = json.loads(python(Path(__file__).with_name("simulate.py"), NUMBA_ENABLE_CUDASIM="1").stdout)
    assert len(differences) > 35
    variants = {name.rsplit(".", 1)[1] for name in differences}
    assert {"_warp uint8, 4 taps", "_warp float32, 4 taps", "_warp float32, 2 taps"} <= variants
    assert {"_relight uint8", "_relight float32"} <= variants
    assert {name: count for name, count in differences.items() if count} == {}


def test_asking_for_cuda_says_what_is_missing():
    code = (
        "import cleanplate.compute as c\ntry: c.open_device('cuda')\nexcept ValueError as error: print(error)"
    )
    assert "the cuda device needs" in python("-c", code, CUDA_VISIBLE_DEVICES="").stdout


def test_ordered_map_is_lazy_and_leaves_no_threads():
    taken, before = [], threading.active_count()
    results = ordered_map(abs, (taken.append(k) or -k for k in range(1000)), 2)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4] and len(taken) < 10
    results.close()
    assert threading.active_count() <= before


KERNEL = """
import logging, numpy as np
from cleanplate.compute import kernel, open_device
from helper import value
from sequential import outer
from constants import STEP
logging.basicConfig(level=logging.INFO)
def fill(n, y, xs, out):
    out[0] = value() + STEP
out = np.zeros(1)
open_device("cpu").run(kernel(fill), (1, 1, 1), out)
assert outer() == out[0]
print(out[0])
"""
SEQUENTIAL = """
from cleanplate.compute import compiled
from helper import value
from constants import STEP
@compiled
def inner():
    return value() + STEP
@compiled
def outer():
    return inner()
"""


def run_kernel(folder, value, step=0, **environment):
    (folder / "sequential.py").write_text(SEQUENTIAL)
    (folder / "constants.py").write_text(f"STEP = {step}\n")
    helper = f"from cleanplate.compute import inline\n@inline\ndef value():\n    return {value}\n"
    (folder / "helper.py").write_text(helper)
    (folder / "main.py").write_text(KERNEL)
    done = python("-B", folder / "main.py", **environment)
    return float(done.stdout), "Compiling" in done.stderr


def test_compiling_is_announced_cached_and_redone_when_a_callee_or_a_constant_changes(tmp_path):
    edits = [(1, 0), (1, 0), (2, 0), (2, 5)]
    runs = [run_kernel(tmp_path, *edit, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for edit in edits]
    assert runs == [(1, True), (1, False), (2, True), (7, True)]


def test_no_writable_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file"),
    }
    assert [run_kernel(tmp_path, 3, **nowhere) for _ in range(2)] == [(3, True)] * 2


def test_gpu_arrays_round_trip(gpu):
    array = np.random.default_rng(0).random((5, 700, 900))
    on_gpu = gpu.put(array)
    assert (gpu.get(on_gpu[1:4].reshape(3, -1)[2]) == array[3].ravel()).all()
    assert (gpu.get_later(on_gpu)() == array).all()
    assert not gpu.get(gpu.zeros((3, 4))).any()


@pytest.fixture(scope="module")
def shaken():
    return Scene(640, 480, 24, shake=0.01, flicker=0.05).render()[0]


@pytest.mark.parametrize("method", ["auto", "lbp", "median", "kde"])
def test_gpu_plates_agree_with_the_cpu(gpu, shaken, method):
    on_gpu, on_cpu = (cleanplate.estimate_plate(shaken, method, name).image for name in (gpu.name, "cpu"))
    assert np.abs(on_gpu.astype(int) - on_cpu).mean() < 1


@pytest.mark.parametrize("options", [{}, {"ta": 14}, {"absorb_after": 1, "shadows": "foreground"}], ids=str)
def test_gpu_masks_agree_with_the_cpu(gpu, shaken, options):
    recording, plate = cleanplate.open_recording(shaken, fps=10), cleanplate.estimate_plate(shaken)
    on_gpu, on_cpu = (masks_of(recording, plate.image, device=name, **options) for name in (gpu.name, "cpu"))
    assert np.mean(on_gpu == on_cpu) > 0.999


def test_a_hand_held_burst_on_a_gpu(gpu):
    photos = Scene(640, 480, 5, crossing=8, still=0, shake=0.02, parallax=0.025).render()[0]
    on_gpu, on_cpu = (cleanplate.estimate_plate(photos, device=name) for name in (gpu.name, "cpu"))
    assert np.abs(on_gpu.image.astype(int) - on_cpu.image).mean() < 1
    assert (
        np.mean(masks_of(photos, on_gpu, device=gpu.name) == masks_of(photos, on_cpu, device="cpu")) > 0.999
    )


def test_live_on_a_gpu(gpu, shaken):
    on_gpu, on_cpu = (
        list(map(cleanplate.BackgroundSubtractor(device=name).apply, shaken)) for name in (gpu.name, "cpu")
    )
    assert np.mean(np.equal(on_gpu, on_cpu)) > 0.99


def test_jobs_too_large_for_the_gpu_are_split(monkeypatch):
    driver, frames = pretend_gpu.install(monkeypatch), Scene(1920, 1080, 20, crossing=20).render()[0]
    driver.capacity = 450e6
    for method in ("lbp", "auto"):
        on_gpu, on_cpu = (cleanplate.estimate_plate(frames, method, name) for name in ("cuda", "cpu"))
        assert np.abs(on_gpu.image.astype(int) - on_cpu.image).mean() < 1
    assert np.mean(masks_of(frames, on_cpu, device="cuda") == masks_of(frames, on_cpu, device="cpu")) > 0.999
    gc.collect()
    assert not driver.memory


def test_parameters_are_packed_as_numba_expects(monkeypatch):
    pretend_gpu.install(monkeypatch)
    from cleanplate.compute.cuda_launch import flatten, layout

    array, values = open_device("cuda").empty((2, 3), np.int16), []
    packing = "<" + layout(flatten((array, (np.float32(1), 2.0), np.int16(-1), 7), values))
    slots = np.frombuffer(struct.pack(packing, *values), np.int64)
    assert slots.tolist() == [0, 0, 6, 2, array.address, 2, 3, 6, 2, 0x3F800000, 1 << 62, 0xFFFF, 7]


def test_a_prepared_launch_keeps_its_parameters_and_arrays(monkeypatch):
    driver, seen = pretend_gpu.install(monkeypatch), []
    from cleanplate.compute import cuda_launch

    def read_parameters(function, *request):
        pointers = (ctypes.POINTER(ctypes.c_int64) * 11).from_address(request[-2])
        seen.append((request[:6], [pointer[0] for pointer in pointers]))
        return (0,)

    array = open_device("cuda").empty((5,), np.int16)
    description, address, driver.cuLaunchKernel = (
        cuda_launch.flatten((array, 7), []),
        array.address,
        read_parameters,
    )
    monkeypatch.setattr(cuda_launch, "driver", driver)
    monkeypatch.setitem(cuda_launch._loaded, ("kernel", description), (0, struct.Struct("<11q")))
    launch = cuda_launch.prepare_launch("kernel", (2, 3, 200), (array, 7), SimpleNamespace(handle=0))
    del array
    launch()
    launch()
    assert address in driver.memory
    assert seen == [((2, 3, 2, 128, 1, 1), [2, 3, 200, 0, 0, 5, 2, address, 5, 2, 7])] * 2


@pytest.mark.parametrize(
    ("driver", "capability", "cause"), [((12, 8), (8, 6), "CUDA 12.8"), ((13, 0), (6, 1), "this one has 6.1")]
)
def test_auto_passes_over_a_gpu_that_is_too_old(monkeypatch, driver, capability, cause):
    old = SimpleNamespace(
        is_available=lambda: True,
        gpus=[SimpleNamespace(compute_capability=capability)],
        cudadrv=SimpleNamespace(driver=SimpleNamespace(get_version=lambda: driver)),
    )
    monkeypatch.setattr("cleanplate.compute.choice.find_spec", lambda name: name)
    monkeypatch.setattr("numba.cuda", old, raising=False)
    assert open_device("auto").name == "cpu"
    with pytest.raises(ValueError, match=cause):
        open_device("cuda")
