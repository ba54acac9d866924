"""The default plate of a recording: sample it, and sample it again while the plate is in doubt."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.compute.heap import return_freed_memory
from cleanplate.errors import CleanplateError
from cleanplate.imaging.levels import working_levels
from cleanplate.imaging.regions import enlarge
from cleanplate.imaging.thumbnails import Thumbnails, working_factor
from cleanplate.media.recording import Recording, Sample
from cleanplate.media.stills import read_mask
from cleanplate.plate.estimate.blanks import find_blanks
from cleanplate.plate.estimate.composite import compose
from cleanplate.plate.estimate.hints import Mark, paste_near_marks
from cleanplate.plate.estimate.photometry import coarsened
from cleanplate.plate.estimate.samples import StagedSample, coarse_factor, stage_samples, thumbnails_of
from cleanplate.plate.estimate.survey import Survey, survey
from cleanplate.plate.options import PlateOptions
from cleanplate.plate.result import UNSURE_BELOW, Plate
from cleanplate.plate.sampling import require_two
from cleanplate.progress import track
from cleanplate.register.geometry import corner_shifts

_WORTH_A_LOOK = 0.0007  # The mean doubt from which more frames are read: a tie on 0.2% of the plate.
_HELPED = 0.8  # They go on being read while each look leaves less than this share of it.
_EXTRA_LOOKS = 2
_LOOK_BYTES, _COPIES = 600_000_000, 6  # A survey holds about so many copies of each thumbnail.
_FAR = 0.15  # Of the picture's size.
_GOLDEN = 0.618  # Its multiples, modulo 1, fall in each other's gaps.

_Hint = tuple[int, Array, bool]  # A frame's index, a mask, and whether to keep what it marks.


def search_for_plate(device: Device, recording: Recording, options: PlateOptions, count: int) -> Plate:
    masks = _read_hints(recording, options)
    samples: dict[int, StagedSample] = {}
    seen: set[int] = set()
    blanks: set[int] = set()
    fixed = [] if options.reference is None else [options.reference]

    def release() -> None:
        if recording.paths:  # Only decoding leaves enough behind to be worth the time.
            return_freed_memory()

    def add(source: Iterable[Sample], description: str, total: int) -> None:
        fresh = []

        def pairs() -> Iterator[tuple[Array, Array | None]]:
            for sample in track(source, description, total):
                if sample.frame.index not in seen:
                    seen.add(sample.frame.index)
                    fresh.append(sample.frame.index)
                    yield sample.frame.image, sample.soon_after

        taken = list(stage_samples(device, pairs()))
        samples.update(zip(fresh, taken, strict=True))
        release()

    def drop_blanks() -> None:
        indices, taken = list(samples), list(samples.values())
        thumbnails = thumbnails_of(device, taken, working_levels([sample.image for sample in taken]))
        for k in np.flatnonzero(find_blanks(coarsened(device, thumbnails, coarse_factor(thumbnails)))):
            if indices[k] not in fixed:
                blanks.add(indices[k])
                del samples[indices[k]]

    def add_named(indices: Iterable[int]) -> None:
        for index in set(indices) - set(samples):
            seen.discard(index)
            add([Sample(recording.frame(index), None)], "Reading a named frame", 1)

    def look(hints: Sequence[_Hint] = ()) -> tuple[list[int], Survey]:
        indices = sorted(samples)
        reference = indices.index(fixed[0]) if fixed else None
        marks = [Mark(indices.index(index), mask, keep) for index, mask, keep in hints]
        found = survey(device, [samples[index] for index in indices], levels, reference, marks)
        if (sharing := found.registration.in_view.sum()) < max(2, len(indices) / 3):
            raise CleanplateError(
                f"the camera pans, zooms or cuts too far for one plate in {recording.name}: only "
                f"{sharing} of {len(indices)} sampled frames share a view; select a steadier part"
            )
        release()
        return indices, found

    add(recording.sample(count, pairs=True), "Sampling frames", count)
    require_two(recording, len(samples))
    drop_blanks()
    for turn in range(1, _EXTRA_LOOKS + 2):
        if blanks and 2 * len(samples) < count and len(seen) < recording.count:
            add(recording.sample(count, phase=turn * _GOLDEN % 1, pairs=True), "Sampling frames", count)
            drop_blanks()
    spread = sorted(samples)
    levels = working_levels([sample.image for sample in samples.values()])
    add_named(fixed)
    indices, found = look()
    evenly = np.isin(indices, spread)
    thumbnails, registration = found.thumbnails[evenly], found.registration.of(evenly)
    fixed.append(indices[found.reference])

    # Large frames leave no room for more, so half of the first sample gives way to the later ones.
    room = max(count, _LOOK_BYTES // (samples[spread[0]].image.nbytes + _COPIES * thumbnails[0].nbytes))
    extra = count if room >= 2 * count else room // 2
    core = set(fixed) | set(spread if room >= 2 * count else spread[::2])
    before = np.inf
    for turn in range(options.effort - 1 + _EXTRA_LOOKS):
        doubt = float(found.doubt.mean())
        worth_a_look, before = _WORTH_A_LOOK < doubt < _HELPED * before, doubt
        if len(seen) >= recording.count or not (worth_a_look or turn < options.effort - 1):
            break
        kept = min(room - extra, len(core) + count // 2)
        for index in _least_useful(device, found, indices, core)[: max(0, len(samples) - kept)]:
            del samples[index]
        del found
        release()
        # These looks reach the last frame and then the first, which are often the emptiest.
        phase = (1.0, 0.0)[turn] if turn < 2 else turn * _GOLDEN % 1
        add(recording.sample(extra, phase=phase, pairs=True), "Looking closer", extra)
        drop_blanks()
        indices, found = look()

    image = compose(device, [samples[index] for index in indices], found, levels, options.composition)
    confidence, reference, factor = (
        found.confidence,
        indices[found.reference],
        working_factor(*image.shape[:2]),
    )
    if masks:
        # A hint sways the light and the choices everywhere, so it gets a plate of its own to take from.
        add_named(index for index, _, _ in masks)
        indices, hinted = look(masks)
        other = compose(device, [samples[index] for index in indices], hinted, levels, options.composition)
        taken = paste_near_marks(image, other, hinted.marked, levels)
        confidence = np.where(taken, hinted.confidence, confidence)
    confidence = enlarge(confidence, factor, image.shape)
    return Plate(
        image,
        confidence,
        "auto",
        reference,
        Thumbnails(tuple(spread), thumbnails, levels),
        _notes(found, reference, len(blanks)),
        registration,
    )


def _least_useful(device: Device, found: Survey, indices: list[int], core: set[int]) -> list[int]:
    """The frames outside `core`, with those last that show most of what is in doubt."""
    worth = np.zeros(len(indices))
    worth[found.registration.in_view] = np.einsum("nyx,yx->n", device.get(found.inliers), found.doubt)
    return [indices[k] for k in np.argsort(worth, kind="stable") if indices[k] not in core]


def _read_hints(recording: Recording, options: PlateOptions) -> list[_Hint]:
    masks = []
    for hints, keep in ((options.keep, True), (options.remove, False)):
        for index, hint in hints.items():
            given = isinstance(hint, np.ndarray)
            mask = hint.astype(bool) if isinstance(hint, np.ndarray) else read_mask(hint)
            if mask.shape != recording.shape[:2]:
                size, wanted = (
                    "×".join(map(str, shape[::-1])) for shape in (mask.shape, recording.shape[:2])
                )
                name = f"for frame {index}" if given else hint
                raise CleanplateError(
                    f"the hint {name} is {size}, but the frames of {recording.name} are {wanted}"
                )
            masks.append((index, mask, keep))
    return masks


def _notes(found: Survey, reference: int, blanks: int) -> tuple[str, ...]:
    notes, shape = [], found.confidence.shape
    moved = found.registration.motion.matrices
    if blanks:
        notes.append(
            f"{blanks} of the sampled frames are blank, burnt out or without signal, and were left out."
        )
    left_out = int((~found.registration.in_view).sum())
    if left_out > len(found.thumbnails) / 13:  # Fewer are a shaking camera's most blurred frames.
        notes.append(
            f"The camera pans, zooms or cuts: {left_out} of {len(found.thumbnails)} sampled frames show "
            f"another view and were left out. The plate has the view of frame {reference}."
        )
    elif any(np.abs(corner_shifts(matrix, shape) / shape[::-1]).max() > _FAR for matrix in moved):
        notes.append(
            f"The camera pans or zooms a long way. The plate covers only the view of frame {reference}."
        )
    if np.mean(found.confidence < UNSURE_BELOW) > 0.5:
        notes.append("The frames have little in common: the scene is mostly hidden, or the camera moves far.")
    return tuple(notes)
