"""Plates and masks, in files or in memory, against ground truth."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.evaluate.layouts import Labels, find_sequences, has_labels, true_plate
from cleanplate.evaluate.metrics import MaskScores, PlateScores, compare_masks, compare_plates, luma
from cleanplate.media.files import STILLS, PathLike, check_file, suffix
from cleanplate.media.open import Source, open_pictures, open_recording
from cleanplate.media.pixels import as_mask, standardise
from cleanplate.media.recording import Recording
from cleanplate.media.stills import read_image
from cleanplate.progress import track

type Scores = dict[str, float]


def score(results: PathLike, truth: PathLike) -> dict[str, Scores]:
    """Scores by their published names, for each sequence.

    `results` is a plate, masks, or the folder that `run` wrote, and `truth` is a true plate, true masks or a
    sequence's folder. Or `truth` is a data set, and `results` has such a folder for each sequence.
    """
    results, truth = Path(results), Path(truth)
    for path in (results, truth):
        if not path.is_dir():
            check_file(path)
    is_one = not truth.is_dir() or has_labels(truth) or true_plate(truth)
    sequences = [] if is_one else find_sequences(truth)
    if not sequences:
        return {truth.resolve().name: _score_sequence(results, truth)}
    scores = {}
    for sequence in sequences:
        name = sequence.relative_to(truth)
        if found := [path for path in (results / name, results / name.name) if path.is_dir()]:
            scores[name.as_posix()] = _score_sequence(found[0], sequence)
    if not scores:
        raise CleanplateError(f"{results} has no folder named after a sequence of {truth}, such as {name}")
    if len(scores) < len(sequences):
        _warn(f"{results} has results for only {len(scores)} of the {len(sequences)} sequences")
    return scores


def mean_scores(rows: Iterable[Scores]) -> Scores:
    """Each measure's mean over the sequences that have it."""
    rows = list(rows)
    return {name: fmean(other[name] for other in rows if name in other) for row in rows for name in row}


def score_plate(plate: PathLike | Array, truth: PathLike | Array) -> PlateScores:
    """`truth` is the true plate, or a sequence's folder."""
    if isinstance(truth, str | os.PathLike) and Path(truth).is_dir():
        if (found := true_plate(Path(truth))) is None:
            raise CleanplateError(f"{truth} holds no true plate: neither plate.png nor GT_<name>.png")
        truth = found
    (image, name), (true_image, true_name) = _picture(plate, "the plate"), _picture(truth, "the true plate")
    _check_sizes(image, name, true_image, true_name)
    return compare_plates(image, true_image)


def score_masks(masks: Source, truth: Source) -> MaskScores:
    """`masks` is a folder, a video, a stack or arrays. `truth` is the same, or a sequence's folder."""
    recording = open_pictures(masks)
    if isinstance(truth, str | os.PathLike) and Path(truth).is_dir():
        counts = list(_against_folder(recording, Path(truth)))
    else:
        counts = list(_in_step(recording, open_recording(truth)))
    return MaskScores(*map(sum, zip(*counts, strict=True)))


def _score_sequence(results: Path, truth: Path) -> Scores:
    if (
        results.is_dir()
        and truth.is_dir()
        and ((results / "masks").is_dir() or (results / "plate.png").is_file())
    ):
        scores: Scores = {}
        if true_plate(truth) and (results / "plate.png").is_file():
            scores |= score_plate(results / "plate.png", truth).by_name()
        if (has_labels(truth) or not true_plate(truth)) and (results / "masks").is_dir():
            scores |= score_masks(results / "masks", truth).by_name()
        if not scores:
            raise CleanplateError(f"{truth} holds no truth for what is in {results}")
        return scores
    if (results / "plate.png").is_file():
        results /= "plate.png" if _is_one_picture(truth) else "masks"
    return (score_plate if _is_one_picture(results) else score_masks)(results, truth).by_name()


def _is_one_picture(path: Path) -> bool:
    return suffix(path) in STILLS and path.is_file() and open_recording(path).count == 1


def _against_folder(masks: Recording, folder: Path) -> Iterator[MaskScores]:
    labels = Labels(folder)
    numbers = dict(zip(masks.indices, labels.numbers_of(masks.names()), strict=True))
    labelled = [index for index, number in numbers.items() if number in labels.files]
    if not labelled:
        raise CleanplateError(f"no mask in {masks.name} has the number of a true mask in {folder}")
    region, scored = labels.region(masks.shape[:2]), 0
    masks = open_recording(masks, start=labelled[0], end=labelled[-1] + 1)
    for frame in track(masks.frames(), "Scoring", masks.count):
        if (number := numbers[frame.index]) in labels.files:
            path = labels.files[number]
            scored += 1
            yield _compare(frame.image, masks.name, read_image(path), path, region)
    if scored < len(labels.files):
        _warn(f"{masks.name} has masks for only {scored} of the {len(labels.files)} labelled frames")


def _in_step(masks: Recording, truth: Recording) -> Iterator[MaskScores]:
    if masks.count != truth.count:
        raise CleanplateError(f"{masks.name} has {masks.count} masks, but {truth.name} has {truth.count}")
    pairs = track(zip(masks.frames(), truth.frames(), strict=False), "Scoring", masks.count)
    scored = 0
    for mask, labels in pairs:
        scored += 1
        yield _compare(mask.image, masks.name, labels.image, truth.name)
    if scored < masks.count:
        raise CleanplateError((masks.notes or truth.notes)[-1])


def _compare(
    mask: Array, name: object, truth: Array, true_name: object, region: Array | None = None
) -> MaskScores:
    _check_sizes(mask, name, truth, true_name)
    labels = np.where(truth > 0, 255, 0) if truth.ndim == 2 and truth.max() <= 1 else luma(truth).round()
    return compare_masks(as_mask(mask), labels, region)


def _picture(source: PathLike | Array, role: str) -> tuple[Array, object]:
    if isinstance(source, str | os.PathLike):
        return read_image(source), source
    return standardise(np.asarray(source), role), role


def _check_sizes(image: Array, name: object, truth: Array, true_name: object) -> None:
    (height, width), (true_height, true_width) = image.shape[:2], truth.shape[:2]
    if (height, width) != (true_height, true_width):
        raise CleanplateError(f"{name} is {width}×{height}, but {true_name} is {true_width}×{true_height}")


def _warn(text: str) -> None:
    logging.getLogger("cleanplate").warning(text)
