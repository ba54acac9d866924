"""Which recordings a batch's arguments stand for, and the folder that each one gets."""

import hashlib
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cleanplate.errors import CleanplateError
from cleanplate.export.index import PAGE, TABLE, holds_index
from cleanplate.export.manifest import read_manifest
from cleanplate.media import files
from cleanplate.media.files import PathLike
from cleanplate.media.marks import listed_results

_OWN, _NO_RECORDING = "cleanplate's own results", "not a video, a stack or a photo"


class Archive(NamedTuple):
    recordings: list[Path]
    skipped: dict[str, list[Path]]
    """The files and folders that are no part of any, by the reason."""


def find_recordings(sources: Iterable[PathLike], output: Path) -> Archive:
    """A folder of videos and stacks stands for each of those. Anything else is one recording."""
    found: dict[str, Path] = {}
    skipped: dict[str, list[Path]] = defaultdict(list)
    for source in files.expanded(sources):
        # Opening what cannot be listed will name the cause.
        recordings, passed_over = [source], dict[str, list[Path]]()
        if os.path.isdir(source):  # noqa: PTH112
            with suppress(CleanplateError):
                recordings, passed_over = _in_folder(source, output)
        elif _is_result(source):
            recordings, passed_over = [], {_OWN: [source]}
        for path in recordings:
            # Workers have another working directory.
            found.setdefault(os.path.realpath(path), Path(os.path.abspath(path)))  # noqa: PTH100
        for reason, paths in passed_over.items():
            skipped[reason] += paths
    not_run = {
        why: [path for path in dict.fromkeys(paths) if os.path.realpath(path) not in found]
        for why, paths in skipped.items()
    }
    return Archive(list(found.values()), {reason: paths for reason, paths in not_run.items() if paths})


def _is_result(path: Path) -> bool:
    """With the tables and pages, which a shell's `*` lists beside the recordings."""
    is_index = path.name in (TABLE, PAGE) and holds_index(path.parent)
    return is_index or path.name in listed_results(path.parent) or bool(files.sort_out([path]).results)


def _in_folder(folder: Path, output: Path) -> tuple[list[Path], dict[str, list[Path]]]:
    listed, folders = files.list_folder(folder)
    videos, stills, results, others = files.sort_out(listed)
    is_output = _source_of(folder) is not None or holds_index(folder) or folder.resolve() == output.resolve()
    if (results or is_output) and not videos + stills:
        return [], {_OWN: [folder]}
    folders = [path for path in folders if path.resolve() != output.resolve()]
    skipped = {_OWN: results, _NO_RECORDING: others, "folders within a folder, which must be listed": folders}
    stacks = {path for path in stills if files.suffix(path) in files.TIFF and _is_stack(path)}
    photos = [path for path in stills if path not in stacks]
    if not videos and len(photos) > len(stacks):
        twins = sorted(set(photos).difference(files.one_per_photo(photos)))
        return [folder, *files.in_natural_order(stacks)], skipped | {"RAW twins of other photos": twins}
    recordings = files.in_natural_order([*videos, *stacks])
    return recordings or [folder], skipped | {
        "stills beside videos or stacks, which need a folder of their own": photos
    }


def _is_stack(path: Path) -> bool:
    from cleanplate.media.stills.tiff import is_stack

    return is_stack(path)


def name_folders(recordings: Sequence[Path], output: Path) -> list[str]:
    """The plainest name that no other recording could have. One that has results here keeps their folder."""
    choices = [_possible_names(path) for path in recordings]
    claims = Counter(key for names in choices for key in {_key(name) for name in names})
    claims.update((TABLE, PAGE))

    def choose(path: Path, names: list[str]) -> str:
        earlier = (name for name in names if _source_of(output / name) == os.path.realpath(path))
        free = (name for name in names if claims[_key(name)] == 1 and not _is_taken(output / name))
        return next(earlier, None) or next(free, names[-1])

    return [choose(path, names) for path, names in zip(recordings, choices, strict=True)]


def _possible_names(path: Path) -> list[str]:
    stem = (path.name if os.path.isdir(path) else path.stem).strip(". ") or "recording"  # noqa: PTH112
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    parent = path.parent.name.lstrip(".")
    return [stem, f"{parent}-{stem}", f"{stem}-{path.suffix[1:] or 'stills'}", f"{stem[:60]}-{digest}"]


def _key(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _is_taken(folder: Path) -> bool:
    """By a recording that is still there. One that has gone may be this one, moved."""
    source = _source_of(folder)
    return bool(source) and os.path.exists(str(source))  # noqa: PTH110


def _source_of(folder: Path) -> str | None:
    with suppress(CleanplateError):  # A later format, which the recording's own run reports.
        if manifest := read_manifest(folder):
            return manifest.source
    return None
