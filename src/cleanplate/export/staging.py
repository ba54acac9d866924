"""Hidden folders in which outputs grow until they are complete."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

UNFINISHED = "UNFINISHED.txt"
_UNFINISHED_TEXT = "cleanplate was stopped while it moved results into this folder. Run it again.\n"


@contextmanager
def staging_for(target: Path) -> Iterator[Path]:
    """A new folder on the file system of `target`. What an earlier attempt left behind is removed."""
    discard_partial(target)
    root = next(root for root in _roots(target) if root.parent.is_dir())
    root.mkdir(exist_ok=True)
    # Not mkdtemp's: on Windows, what is made in there stays private wherever it is moved.
    (own := root / uuid.uuid4().hex[:8]).mkdir()
    try:
        yield own
    finally:
        shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):  # A later attempt is using it.
            root.rmdir()


def discard_partial(target: Path) -> None:
    for root in filter(os.path.isdir, _roots(target)):
        # Its owner may be alive, as a worker that a cluster has given up on can be. After a rename it
        # fails at once, where it might otherwise publish a half-deleted folder.
        for attempt in root.iterdir():
            attempt.rename(attempt.with_name(f"{attempt.name}.old"))
        shutil.rmtree(root)


@contextmanager
def marked_unfinished(folder: Path) -> Iterator[None]:
    """Moving many files takes a moment. If it is cut short, the folder says so."""
    marker = _marker(folder)
    marker.write_text(_UNFINISHED_TEXT)
    yield
    marker.unlink()


def is_unfinished(folder: Path) -> bool:
    return _marker(folder).exists()


def _marker(folder: Path) -> Path:
    """The first name that no file of the user's has."""
    names = (UNFINISHED.replace(".", f"-{number}.") if number > 1 else UNFINISHED for number in count(1))
    return next(
        path
        for path in map(folder.joinpath, names)
        if not os.path.lexists(path)
        or (path.is_file() and path.read_text(errors="replace") == _UNFINISHED_TEXT)
    )


def _roots(target: Path) -> Iterator[Path]:
    """Every place where work on `target` may have been staged, nearest first."""
    for folder in (target, *target.parents):
        digest = hashlib.sha256(os.fsencode(target.relative_to(folder))).hexdigest()[:12]
        yield folder / f".cleanplate-{digest}.partial"
