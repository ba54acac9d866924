"""F of the masks on labelled sequences, and with each ingredient taken away, as Markdown tables.

python benchmarks/masks.py DATA [--only NAME...]
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import cleanplate
from cleanplate.evaluate.layouts import Labels, find_sequences, has_labels
from cleanplate.evaluate.metrics import MaskScores, compare_masks
from cleanplate.plate import background
from cleanplate.subtract import automatic, regions, seeds

FAMILIES = ("sbi", "cdnet", "hard")
SCORED = 12  # Frames of each sequence. The live path is scored on all.


def each_alone(device, logits, neighbours, *rest):
    seeds.learned_seeds(device, logits, [], *rest)


# Each is a change to the code, and options.
VARIANTS = {
    "default": (nullcontext(), {}),
    "no walk": (nullcontext(), {"method": "threshold"}),
    "no neighbouring frames": (patch.object(automatic, "learned_seeds", each_alone), {}),
    "no outliers": (patch.object(seeds, "_OUTLIER", 0), {}),
    "no valleys": (patch.object(seeds, "_VALLEY", 0), {}),
    "no bridges": (patch.object(regions, "_BRIDGE", 0), {}),
    "no whole regions": (patch.object(automatic, "whole_regions", lambda scores: scores > 0), {}),
    "no alignment": (patch.object(background, "_IN_PLACE", 0), {}),
    "the paper's method": (nullcontext(), {"ta": 14, "tb": 28}),
    "live": None,
}


def every_frame(frames, labels):
    subtractor = cleanplate.BackgroundSubtractor()
    masks = [subtractor.apply(np.atleast_3d(frame)[..., ::-1].squeeze()) > 127 for frame in frames]
    return {k: masks[k] for k in labels}


def some_frames(frames, plate, labels, options):
    """Each is segmented with its neighbours, as in a whole run."""
    masks = {}
    for k in list(labels)[:: -(-len(labels) // SCORED)]:
        first = max(k - seeds.REACH, 0)
        results = list(cleanplate.segment(frames[first : k + seeds.REACH + 1], plate, **options))
        masks[k] = results[k - first].mask
    return masks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of data sets, each a folder of sequences")
    parser.add_argument("--sets", nargs="+", default=FAMILIES)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    scores = {name: {family: [] for family in arguments.sets} for name in arguments.only}
    for family in arguments.sets:
        for folder in filter(has_labels, find_sequences(arguments.data / family)):
            recording, truth = cleanplate.open_recording(next(folder.glob("input*"))), Labels(folder)
            frames, plate = (
                [frame.image for frame in recording.frames()],
                cleanplate.estimate_plate(recording),
            )
            numbers = enumerate(
                truth.numbers_of(recording.names()) if recording.paths[1:] else range(1, len(frames) + 1)
            )
            labels = {k: truth.files[number] for k, number in numbers if number in truth.files}
            for name, variant in ((name, VARIANTS[name]) for name in arguments.only):
                with variant[0] if variant else nullcontext():
                    masks = (
                        some_frames(frames, plate, labels, variant[1])
                        if variant
                        else every_frame(frames, labels)
                    )
                counts = [
                    compare_masks(mask, np.array(Image.open(labels[k]).convert("L")))
                    for k, mask in masks.items()
                ]
                scores[name][family].append(MaskScores(*map(sum, zip(*counts, strict=True))).f)
    print("| |", " | ".join(arguments.sets), "|\n" + "| --- " * (len(arguments.sets) + 1) + "|")
    for name, families in scores.items():
        print(f"| {name} |", " | ".join(f"{np.mean(own):.3f}" for own in families.values()), "|")


if __name__ == "__main__":
    main()
