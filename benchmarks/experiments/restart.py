"""What Kim, Lee and Lee leave open: how F depends on c, and how near the automatic c comes to the best."""

import numpy as np

from cleanplate import estimate_plate, segment
from cleanplate.compute import open_device
from cleanplate.plate.background import learn_background
from cleanplate.subtract.model import Model
from experiments.footage import any_sequence
from experiments.report import with_mean
from experiments.seeds import THRESHOLDS

suits = any_sequence
RESTARTS = (0.0002, 0.001, 0.004, 0.015, 0.05, 0.2)


def run(sequences, report):
    fixed = with_mean({it.name: [_f(it, restart=c, **THRESHOLDS) for c in RESTARTS] for it in sequences})
    report.table("F by c, from the paper's seeds", [*RESTARTS, "best c"], _with_best(fixed), 3)

    learned = with_mean({it.name: [_f(it, restart=c) for c in (*RESTARTS, None)] for it in sequences})
    chosen = {it.name: f"{_automatic_restart(it.median):.2g}" for it in sequences}
    rows = {name: [*row, chosen.get(name, "")] for name, row in _with_best(learned).items()}
    report.table(
        "F by c, from the automatic seeds", [*RESTARTS, "automatic", "best c", "automatic c"], rows, 3
    )

    on_default = with_mean({it.name: [_f(it, estimate_plate(it.source))] for it in sequences})
    report.table(
        "For comparison, F with the default plate in place of the median", ["automatic"], on_default, 3
    )

    panels = {
        "the paper's seeds": {name: [*row, np.nan] for name, row in fixed.items()},
        "the automatic seeds": learned,
    }
    report.plot("c", "F", [*RESTARTS, "auto"], panels)


def _f(sequence, plate=None, **options):
    results = segment(sequence.scored_frames, plate or sequence.median, **options)
    return sequence.f(result.mask for result in results)


def _automatic_restart(plate):
    return Model.of(*learn_background(open_device("cpu"), plate.image, plate.thumbnails)).restart


def _with_best(rows):
    return {name: [*row, str(RESTARTS[np.argmax(row[: len(RESTARTS)])])] for name, row in rows.items()}
