"""The command that repeats the papers' experiments, and the mask methods on a public sequence."""

import subprocess
import sys
from pathlib import Path

import pytest
from measures import GRAPH_CUTS

from cleanplate import estimate_plate, score_masks, segment

COMMAND = sys.executable, str(Path(__file__).parent.parent / "benchmarks/papers.py")


def papers(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, check=False)


def first_table(path):
    """Each row's cells by its name."""
    lines = path.read_text(encoding="utf-8").split("\n\n")[1].splitlines()[2:]
    return {name: cells for name, *cells in (line[2:-2].split(" | ") for line in lines)}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    done = papers("--width", 64, "-o", folder)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return folder


@GRAPH_CUTS
def test_the_command_repeats_the_papers_findings(results):
    for name in ("convergence", "weights", "composition", "methods", "rarity", "seeds", "restart"):
        assert first_table(results / f"{name}.md") and (results / f"{name}.png").is_file()

    def figure(experiment, row, column):
        return float(first_table(results / f"{experiment}.md")[row][column])

    without, with_data_term = (figure("convergence", f"λ = {weight}, 1 scale", 1) for weight in (0, 1))
    assert without > with_data_term > figure("convergence", "λ = 1, 6 scales", 1)
    image, gradient = (
        figure("composition", f"edge contrast kept, %: {it}", -1) for it in ("image", "gradient")
    )
    assert gradient > image + 10
    assert figure("rarity", "lbp, λ = 0", -1) < 10 and figure("rarity", "median", 1) > 90
    assert figure("edges", "lbp", 0) < 2 and figure("edges", "lbp", 2) > 20 and figure("edges", "auto", 2) < 2


def test_a_folder_without_sequences_is_refused(tmp_path):
    done = papers("--data", tmp_path, "-o", tmp_path / "out")
    assert done.returncode == 1 and b"holds no sequence" in done.stderr and b"Traceback" not in done.stderr


@pytest.mark.parametrize("seeds", [{}, {"ta": 14, "tb": 28}], ids=["automatic", "fixed"])
@pytest.mark.parametrize(
    "method", ["threshold", pytest.param("graph-cuts", marks=GRAPH_CUTS), "random-walker", "rwr"]
)
def test_every_mask_method_is_sound_on_an_easy_sequence(data, method, seeds):
    sequence = data / "sbi/IBMtest2"
    results = segment(
        sequence / "input", estimate_plate(sequence / "input", "median"), method=method, **seeds
    )
    assert score_masks([result.mask for result in results], sequence).f > 0.7
