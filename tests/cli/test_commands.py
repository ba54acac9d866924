import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import tifffile
from export.footage import (
    COMMAND,
    SCENE,
    frames,
    has_staged_masks,
    listing,
    snapshot,
    start,
    wait_until,
    write_long_video,
    write_stills,
    write_video,
)
from PIL import Image

import cleanplate
from cleanplate import MaskOptions, PlateOptions
from cleanplate.cli.app import COMMANDS, execute
from cleanplate.export.summary import Summary

PLATE_FLAGS = {
    "--frames 7": {"frames": 7},
    "--effort 3": {"effort": 3},
    "--reference 2": {"reference": 2},
    "--keep 1:a.png --keep 4:c:b.png": {"keep": {1: Path("a.png"), 4: Path("c:b.png")}},
    "--remove 0:a.png": {"remove": {0: Path("a.png")}},
    "--composition gradient": {"composition": "gradient"},
    "METHOD lbp --lambda 0": {"method": "lbp", "data_weight": 0},
    "METHOD lbp --scales 2 --iterations 9": {"scales": 2, "iterations": 9},
    "METHOD photomontage --mu 0.5": {"mu": 0.5},
}
MASK_FLAGS = {
    "--method threshold --sensitivity 2": {"method": "threshold", "sensitivity": 2},
    "--ta 3 --tb 9 --sigma 4 --c 0.01": {"ta": 3, "tb": 9, "sigma": 4, "restart": 0.01},
    "--restart 0.2 --solver converged": {"restart": 0.2, "solver": "converged"},
    "--shadows label --min-area 5 --absorb-after 2.5": {
        "shadows": "label",
        "min_area": 5,
        "absorb_after": 2.5,
    },
    "--roi 1,2,30,40": {"roi": (1, 2, 30, 40)},
    "--roi 1,2.png": {"roi": "1,2.png"},
}
FUNCTIONS = {
    "run": "run",
    "plate": "write_plate",
    "masks": "write_masks",
    "cutout": "write_cutout",
    "batch": "batch",
}


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(Path("in.mkv"))
    Image.fromarray(SCENE.plate).save("given.png")


def passed_on(monkeypatch, command, flags):
    """The keywords with which a command calls the API."""
    seen = {}
    answer = [] if command == "batch" else Summary("", (), 0)
    monkeypatch.setattr(
        cleanplate, FUNCTIONS[command], lambda *_, **keywords: seen.update(keywords) or answer
    )
    flags = flags.replace("METHOD", "--method" if command == "plate" else "--plate-method")
    assert execute([command, "in.mkv", "-o", "out", *flags.split()]) == 0
    return seen


@pytest.mark.parametrize("command", FUNCTIONS)
def test_every_option_is_reachable(monkeypatch, command):
    groups = [("plate_options", PlateOptions, PLATE_FLAGS), ("mask_options", MaskOptions, MASK_FLAGS)]
    for keyword, kind, cases in groups[: 1 if command == "plate" else 2]:
        assert set().union(*cases.values()) == {field.name for field in fields(kind)}
        assert vars(passed_on(monkeypatch, command, "")[keyword]) == vars(kind())
        for flags, expected in cases.items():
            options = passed_on(monkeypatch, command, flags)[keyword]
            assert {name: getattr(options, name) for name in expected} == expected
    seen = passed_on(monkeypatch, command, "--start 1:30 --end 9 --every 2 --fps 5 --device cpu --threads 3")
    expected = {"start": "1:30", "end": "9", "every": 2, "fps": 5, "device": "cpu", "threads": 3}
    assert {name: seen[name] for name in expected} == expected


def test_outputs_are_switched_on_and_off():
    flags = "--no-masks --no-overlay --no-report --confidence --probability --mot --coco"
    assert execute(f"run in.mkv -o out --plate-method median --plate-start 2 --end 2 {flags}".split()) == 0
    added = ["coco.json", "confidence.png", "mot.txt", "objects.csv", "plate.png", "probability"]
    assert listing(Path("out")) == [".cleanplate.json", *added]


def test_messages_go_to_stderr_and_json_to_stdout(capsys):
    assert execute(["plate", "in.mkv", "-o", "a.png"]) == 0
    out, err = capsys.readouterr()
    assert out == ""
    assert "of the plate is unsure" in err
    assert execute(["masks", "in.mkv", "-o", "m", "--plate", "a.png", "--quiet", "--json"]) == 0
    out, err = capsys.readouterr()
    assert err == ""
    assert json.loads(out).items() >= {"frames": 12, "outputs": ["m"], "unsure": None}.items()


def test_a_cut_off_video_gives_what_it_has_and_says_so(capsys):
    Path("cut.mkv").write_bytes(Path("in.mkv").read_bytes()[: Path("in.mkv").stat().st_size // 2])
    assert execute(["masks", "cut.mkv", "-o", "out", "--plate", "given.png"]) == 0
    assert 3 < len(listing(Path("out"))) < 8
    assert "Note: " in capsys.readouterr().err


def test_a_failure_in_a_batch_sets_the_exit_code_and_is_named_even_when_quiet(capsys):
    Path("bad.mp4").write_text("no")
    assert (
        execute(
            [
                "batch",
                "bad.mp4",
                "in.mkv",
                "-o",
                "out",
                "--plate",
                "given.png",
                "--threads",
                "1",
                "-q",
                "--json",
            ]
        )
        == 1
    )
    out, err = capsys.readouterr()
    assert [outcome["status"] for outcome in json.loads(out)] == ["failed", "done"]
    assert err.count("\n") == 1
    assert "bad.mp4" in err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run missing.mp4 -o out", "missing.mp4"),
        ("run empty.mp4 -o out", "empty.mp4"),
        ("run text.mp4 -o out", "text.mp4"),
        ("run given.png -o out", "given.png"),
        ("masks stills -o out --plate given.png", "shot7.png"),
        ("masks in.mkv -o out --plate small.png", "small.png"),
        ("masks in.mkv -o out --plate text.mp4", "text.mp4"),
        ("masks in.mkv -o out --ta 9 --tb 3", "Ta"),
        ("masks in.mkv -o out --roi 1,2,3", "--roi"),
        ("masks in.mkv -o out --start soon", "soon"),
        ("masks in.mkv -o out --threads 0", "threads"),
        ("masks in.mkv -o out --method magic", "magic"),
        ("masks in.mkv -o out --bogus", "--bogus"),
        ("masks in.mkv", "--output"),
        ("plate in.mkv -o out.png --keep given.png", "--keep"),
        ("plate in.mkv -o out.png --keep 1:given.png --keep 1:small.png", "twice"),
        ("plate in.mkv -o given.png", "--overwrite"),
        ("plate new\nline\x1b[2J.mp4 -o out.png", r"new\nline\x1b[2J.mp4"),
        ("polish", "polish"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(capsys, line, words):
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("no video")
    Image.fromarray(frames()[0, :50]).save("small.png")
    Image.fromarray(frames()[0, :50]).save(write_stills(Path("stills")) / "shot7.png")
    before = snapshot(Path.cwd())
    assert execute(line.split(" ")) != 0
    out, err = capsys.readouterr()
    (message,) = [it for it in err.splitlines() if not it.startswith("Compiling")]
    assert out == ""
    assert words in message
    assert snapshot(Path.cwd()) == before


def test_help_lists_the_commands_without_loading_the_numerical_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert all(f"\n  {command} " in done.stdout for command in COMMANDS)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "av", "rich", "PIL"}


def test_a_terminal_gets_progress_and_names_stay_text():
    Path("in.mkv").rename("[bold]:smile:.mkv")
    ours, theirs = pty.openpty()
    command = [*COMMAND, "masks", "[bold]:smile:.mkv", "-o", "out", "--plate", "given.png"]
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux's way to say that the other end has closed.
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert process.returncode == 0
    assert b"/12" in shown
    assert b"[bold]:smile:.mkv: 12 frames" in shown


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_leaves_no_result_and_the_next_recovers(stop):
    write_long_video(Path("long.mp4"))
    before = listing(Path.cwd())
    with start("run", "long.mp4", "-o", "out", "--plate", "given.png", "-q") as process:
        wait_until(lambda: has_staged_masks(Path.cwd()))
        process.send_signal(stop)
        assert process.communicate()[1] == ""
    assert process.returncode in (128 + stop, -signal.SIGKILL)
    assert [name for name in listing(Path.cwd()) if stop != signal.SIGKILL or name[0] != "."] == before
    assert execute(["run", "long.mp4", "-o", "out", "--plate", "given.png", "--end", "3"]) == 0
    assert listing(Path.cwd()) == sorted([*before, "out"])
    assert len(listing(Path("out/masks"))) == 3


@pytest.mark.parametrize(
    "line",
    [
        "plate -o out.png --method median",
        "masks -o out.mkv --plate given.png",
        "masks -o out.tif --plate given.png",
        "cutout -o out --plate given.png",
        "cutout -o out.mov --plate given.png",
        "cutout -o out.webm --plate given.png",
        "run -o out --plate given.png --no-plate --no-report",
    ],
)
@pytest.mark.parametrize("missing", [1, 1000], ids=["at the very end", "on the way"])
def test_a_disk_that_fills_gets_one_line_and_leaves_nothing(capsys, line, missing):
    Path("trial").mkdir()
    assert execute([*line.replace("-o ", "-o trial/").split(), "in.mkv"]) == 0
    largest = max(path.stat().st_size for path in Path("trial").rglob("*") if path.is_file())
    before, limits = snapshot(Path.cwd()), resource.getrlimit(resource.RLIMIT_FSIZE)
    capsys.readouterr()
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest - missing, limits[1]))
    try:
        code = execute([*line.split(), "in.mkv"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "cannot write out" in message
    assert snapshot(Path.cwd()) == before


def test_under_nohup_a_run_outlives_its_terminal():
    write_long_video(Path("long.mp4"), 20)
    line = ["nohup", *COMMAND, "masks", "long.mp4", "-o", "out", "--plate", "given.png", "-q"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: has_staged_masks(Path.cwd()))
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, len(listing(Path("out")))) == (0, 240)


def test_a_channel_is_chosen_as_the_message_says(capsys):
    grey = frames()[..., 1]
    tifffile.imwrite("two.tif", np.stack([0 * grey, grey], axis=1), imagej=True, metadata={"axes": "TCYX"})
    assert execute(["plate", "two.tif", "-o", "plate.tif"]) == 1
    assert "--channel (0 or 1)" in capsys.readouterr().err
    assert execute(["plate", "two.tif", "-o", "plate.tif", "--channel", "1"]) == 0
    assert np.median(np.abs(tifffile.imread("plate.tif") - SCENE.plate[..., 1].astype(int))) < 3
