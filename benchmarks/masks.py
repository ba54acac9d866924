"""F of the masks on labelled sequences, and with each ingredient taken away, as Markdown tables.

python benchmarks/masks.py DATA [--only NAME...]
"""

import argparse
import copy
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

import cleanplate
from cleanplate.evaluate.layouts import find_sequences, has_labels
from cleanplate.plate import background
from cleanplate.register import light
from cleanplate.subtract import cells, compare, model, shadows


def unchanged_light(device, frames, plates):
    found = light.measure_light(device, frames, plates)
    return found._replace(gains=np.ones_like(found.gains), overall=np.ones_like(found.overall))


def no_shadows(*arguments):
    compared = compare.compare(*arguments)
    compared.soft_shadow[:] = compared.hard_shadow[:] = 0
    return compared


# Each is a change to the code, and options.
VARIANTS = {
    "default": (nullcontext(), {}),
    "converged walk": (nullcontext(), {"solver": "converged"}),
    "no walk": (nullcontext(), {"method": "threshold"}),
    "no variation": (patch.object(background, "background_moments", lambda moments: 0 * moments[0, 3:]), {}),
    "no relighting": (patch.object(background, "measure_light", unchanged_light), {}),
    "no alignment": (patch.object(background, "_IN_PLACE", 0), {}),
    "no cast shadows": (patch.object(cells, "compare", no_shadows), {}),
    "no learned shadow": (patch.object(model, "hard_shadow_gain", lambda tally: shadows.NO_SHADOW), {}),
    "no contact shadows": (patch.object(cells, "cut_contact_shadows", lambda *_: None), {}),
    "no whole regions": (patch.object(cells, "keep_whole_objects", lambda *_: None), {}),
    "the paper's method": (nullcontext(), {"ta": 14, "tb": 28}),
    "live": None,
}


def masks_of(variant, frames, plate):
    if variant == "live":
        subtractor = cleanplate.BackgroundSubtractor()
        return [subtractor.apply(frame[..., ::-1]) > 127 for frame in frames]
    change, options = VARIANTS[variant]
    with change:
        return [
            result.mask for result in cleanplate.segment(frames, copy.copy(plate), device="cpu", **options)
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of data sets, each a folder of sequences")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    folders = [folder for folder in find_sequences(arguments.data) if has_labels(folder)]
    scores, spent, count = {name: [] for name in arguments.only}, dict.fromkeys(arguments.only, 0.0), 0
    for folder in folders:
        frames = [frame.image for frame in cleanplate.open_recording(folder / "input").frames()]
        plate, count = cleanplate.estimate_plate(folder / "input"), count + len(frames)
        for name in scores:
            masks_of(name, frames[:4], plate)  # Compiles.
            start = time.process_time()
            masks = masks_of(name, frames, plate)
            spent[name] += time.process_time() - start
            scores[name].append(cleanplate.score_masks(masks, folder).f)
    sets = sorted({folder.parent.name for folder in folders})
    print("| |", " | ".join([*(folder.name for folder in folders), *sets]), "| CPU ms a frame |")
    print("| --- " * (len(folders) + len(sets) + 2) + "|")
    for name, own in scores.items():
        means = [
            np.mean([f for f, at in zip(own, folders, strict=True) if at.parent.name == one]) for one in sets
        ]
        print(
            f"| {name} |",
            " | ".join(f"{f:.3f}" for f in own + means),
            f"| {1000 * spent[name] / count:.2f} |",
        )


if __name__ == "__main__":
    main()
