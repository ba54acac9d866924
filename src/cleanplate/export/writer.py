"""What every per-frame output has in common."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cleanplate.arrays import Array
from cleanplate.export.pictures import encode_picture, picture_format
from cleanplate.imaging.levels import Levels
from cleanplate.media.recording import Metadata, Recording
from cleanplate.subtract.result import Result


class Footage(NamedTuple):
    """What a writer knows before the first frame."""

    recording: Recording
    """The stretch that this writer gets."""
    whole: Recording
    """All the stretches."""
    levels: Levels
    """How to show the frames in 8 bits."""
    encoder_threads: int


class Writer(NamedTuple):
    prepare: Callable[[Result], Any]
    """Called on any thread, in any order."""
    write: Callable[[Any], object] = lambda prepared: None
    """Called with what `prepare` returned, in frame order."""


def move_only_piece(pieces: Sequence[Path], path: Path) -> None:
    (piece,) = pieces
    piece.rename(path)


def _nothing(recording: Recording) -> list[str]:
    return []


class Output(NamedTuple):
    """A kind of output. Each stretch of a recording is written as a piece, and the pieces are joined."""

    open: Callable[[Path, Footage], AbstractContextManager[Writer]]
    join: Callable[[Sequence[Path], Path], None] = move_only_piece
    costly: bool = False
    """Whether preparing a frame is work on the scale of segmenting it."""
    files: Callable[[Recording], list[str]] = _nothing
    """For a folder, the names of its pictures."""
    notes: Callable[[Recording], list[str]] = _nothing
    """What it cannot keep of this recording."""


@contextmanager
def picture_per_frame(
    folder: Path, draw: Callable[[Result], Array], metadata: Callable[[int], Metadata], suffix: str = ".png"
) -> Iterator[Writer]:
    def save(result: Result) -> None:
        path = folder / (result.frame.name + suffix)
        picture, format = draw(result), picture_format(path)
        path.write_bytes(encode_picture(picture, format, metadata(result.index), frame_file=path.name))

    folder.mkdir()
    yield Writer(save)


def png_files(recording: Recording) -> list[str]:
    return [f"{name}.png" for name in recording.names()]


def join_folders(pieces: Sequence[Path], path: Path) -> None:
    pieces[0].rename(path)
    for piece in pieces[1:]:
        for picture in piece.iterdir():
            picture.rename(path / picture.name)


def join_files(pieces: Sequence[Path], path: Path, *, header_lines: int = 0) -> None:
    pieces[0].rename(path)
    with path.open("ab") as whole:
        for piece in pieces[1:]:
            with piece.open("rb") as file:
                for _ in range(header_lines):
                    file.readline()
                shutil.copyfileobj(file, whole)


def geometry_only(recording: Recording) -> Metadata:
    """For pictures whose values are not colours."""
    return Metadata(pixel_aspect=recording.metadata().pixel_aspect)
