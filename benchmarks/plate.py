"""The default plate's error with each step taken away, and how well its confidence marks what is wrong.

python benchmarks/plate.py SBI [--only NAME...]
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage

import cleanplate
from cleanplate.evaluate.scenes import Scene
from cleanplate.media.stills import read_image
from cleanplate.plate.estimate import fusion, labelling, median_check, photometry, refinement, search, survey
from cleanplate.register.relight import Gains

SCENES = 30
WRONG = 20  # Levels, as in pEPs.
REGION = 20  # Pixels.


def unit_gains(device, pictures, median):
    return Gains(np.ones((*pictures.shape[:2], 1, 1), np.float32), 1)


def unchecked(device, even, inliers, costs, marked):
    return median_check.Checked(inliers, np.zeros_like(marked))


# Each is a change to the code, and options.
VARIANTS = {
    "default": (nullcontext(), {}),
    "no photometric normalisation": (patch.object(photometry, "_gains_toward", unit_gains), {}),
    "one gain a frame": (patch.object(photometry, "_WIDELY", 1), {}),
    "no cost of rarity": (patch.object(labelling, "_RARITY", 0), {}),
    "no cost of motion": (patch.object(labelling, "_MOTION", 0), {}),
    "no cost of shadow": (patch.object(labelling, "_SHADOW", 0), {}),
    "no cost of outlines": (patch.object(labelling, "_OUTLINE", 0), {}),
    "no fusion moves": (patch.object(fusion, "_THRESHOLDS", ()), {}),
    "no disocclusions": (patch.object(refinement, "find_disocclusions", lambda *given: given[3] < 0), {}),
    "no check against the median": (patch.object(survey, "check_against_median", unchecked), {}),
    "no second look": (patch.object(search, "_EXTRA_LOOKS", 0), {}),
    "no gradient-domain light": (nullcontext(), {"composition": "image"}),
    "median": (nullcontext(), {"method": "median"}),
}


def generated(seed):
    """From two photos to a long clip, and from one still figure to a crowd."""
    random = np.random.default_rng(seed)
    length = int(random.choice([2, 3, 5, 8, 13, 30, 60, 120]))
    scene = Scene(
        length=length,
        walkers=int(random.integers(0, 12)),
        still=float(random.choice([0, 0.6, 0.85]) if length > 3 else 0),
        figure_height=random.uniform(0.15, 0.6),
        crossing=int(max(5, length * random.uniform(0.7, 2))),
        noise=random.uniform(1, 6),
        flicker=float(random.choice([0, 0, 0.05])),
        water=float(random.choice([0, 0, 0, 0.3])),
        shadows=bool(random.integers(2)),
        seed=seed,
    )
    return scene.render()[0], scene.plate


def grey_error(plate, truth):
    return np.abs((plate.image - truth.astype(float)) @ [0.299, 0.587, 0.114]).round()


def confidence_counts(plate, truth):
    """Pairs of how many are marked unsure, and how many there are. A region is marked if a third of it is."""
    wrong, unsure = grey_error(plate, truth) > WRONG, plate.confidence < 0.5
    regions = ndimage.label(wrong, np.ones((3, 3)))[0].ravel()
    areas, marked = np.bincount(regions)[1:], np.bincount(regions, unsure.ravel())[1:]
    large = areas >= REGION
    return [
        ((3 * marked >= areas)[large].sum(), large.sum()),
        (unsure[wrong].sum(), wrong.sum()),
        (unsure[~wrong].sum(), (~wrong).sum()),
        ((~wrong)[unsure].sum(), unsure.sum()),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sbi", type=Path, help="a folder of sequences, each with input/ and plate.png")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    sets = {
        "SBI": [(at / "input", read_image(at / "plate.png")) for at in sorted(arguments.sbi.iterdir())],
        "generated": [generated(seed) for seed in range(SCENES)],
    }
    print("| AGE / pEPs |", " | ".join(sets), "|\n| --- | --- | --- |")
    counts = {}
    for name in arguments.only:
        (change, options), cells = VARIANTS[name], []
        for kind, members in sets.items():
            with change:
                pairs = [(cleanplate.estimate_plate(source, **options), truth) for source, truth in members]
            errors = [grey_error(*pair) for pair in pairs]
            age, peps = np.mean([(error.mean(), 100 * np.mean(error > WRONG)) for error in errors], axis=0)
            cells.append(f"{age:.2f} / {peps:.2f}")
            if name == "default":
                counts[kind] = np.sum([confidence_counts(*pair) for pair in pairs], axis=0)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print("\n| marked unsure | wrong regions | wrong pixels | right pixels | marked pixels that are right |")
    print("| --- " * 5 + "|")
    for kind, pairs in counts.items():
        print(f"| {kind} |", " | ".join(f"{part / max(whole, 1):.1%}" for part, whole in pairs), "|")


if __name__ == "__main__":
    main()
