"""What Kim, Lee and Lee leave open: how F depends on c."""

import numpy as np

from cleanplate import segment
from experiments.footage import any_sequence
from experiments.report import with_mean
from experiments.seeds import THRESHOLDS

suits = any_sequence
RESTARTS = (0.0002, 0.001, 0.004, 0.015, 0.05, 0.2)


def run(sequences, report):
    fixed = with_mean({it.name: [_f(it, restart=c, **THRESHOLDS) for c in RESTARTS] for it in sequences})
    report.table("F by c, from the paper's seeds", [*RESTARTS, "best c"], _with_best(fixed), 3)

    report.plot("c", "F", RESTARTS, {"the paper's seeds": fixed})


def _f(sequence, **options):
    results = segment(sequence.scored_frames, sequence.median, **options)
    return sequence.f(result.mask for result in results)


def _with_best(rows):
    return {name: [*row, str(RESTARTS[np.argmax(row[: len(RESTARTS)])])] for name, row in rows.items()}
