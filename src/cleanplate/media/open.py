"""From whatever the user has to a `Recording`."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from cleanplate.arrays import Array
from cleanplate.compute.threads import thread_count
from cleanplate.errors import CleanplateError
from cleanplate.media import files
from cleanplate.media.files import Contents, PathLike
from cleanplate.media.marks import is_frame
from cleanplate.media.memory import MemoryFrames
from cleanplate.media.planes import Plane
from cleanplate.media.reader import Reader
from cleanplate.media.recording import Recording
from cleanplate.media.selection import Position, Selection

__all__ = ["Position", "Source", "open_pictures", "open_recording"]

type Source = PathLike | Sequence[PathLike] | Array | Sequence[Array] | Recording


def open_recording(
    source: Source,
    *,
    start: Position | None = None,
    end: Position | None = None,
    every: int = 1,
    fps: float | None = None,
    threads: int | None = None,
    position: int | None = None,
    channel: int | None = None,
    slice: int | None = None,
) -> Recording:
    """Open a video or its parts, a TIFF stack, a folder or list of stills, or frames in memory.

    `start` and `end` (exclusive) are frames if they are ints, seconds if they are floats, or text such as
    "120", "12.5s" and "1:30". They count in the whole source, also when `source` is a `Recording` that is
    being narrowed further. `fps` gives frames their times, in place of any that the source has.
    `position`, `channel` and `slice` choose one, from 0, of those that a microscope's TIFF holds.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise CleanplateError(f"fps must be a number above 0, not {fps}")
    plane = Plane(position, channel, slice)
    if isinstance(source, Recording):
        plane.require_none(f"the open recording of {source.name}")
        if (start, end, every, fps, threads) == (None, None, 1, None, None):
            return source
    cores = thread_count(threads)
    if isinstance(source, Selection):
        whole = Selection(
            source.reader, source.indices, fps or source.fps, cores if threads else source.threads
        )
    else:
        reader = _open_reader(source, plane)
        whole = Selection(reader, range(reader.length), fps, cores)
    return whole.narrowed(start, end, every)


def open_pictures(source: Source) -> Recording:
    """`open_recording` for results: a folder stands for all its pictures, cleanplate's and the user's."""
    if (
        isinstance(source, str | os.PathLike)
        and Path(source).is_dir()
        and (pictures := files.list_stills(Path(source)))
    ):
        reader = _open_files(pictures, os.fspath(source), Plane())
        return Selection(reader, range(reader.length), None, thread_count(None))
    return open_recording(source)


def _open_reader(source: object, plane: Plane) -> Reader:
    if isinstance(source, str | os.PathLike):
        return _open_paths(files.expanded([source]), plane)
    if not hasattr(source, "shape"):
        try:
            source = items = list(source)  # type: ignore[call-overload]
        except TypeError:
            raise CleanplateError(f"a {type(source).__name__} is neither a path nor frames") from None
        if not items:
            raise CleanplateError("no input was given")
        if all(isinstance(item, str | os.PathLike) for item in items):
            return _open_paths(files.expanded(items), plane)
    plane.require_none("the array")
    return MemoryFrames(source)


def _open_paths(given: list[Path], plane: Plane) -> Reader:
    if len(given) == 1 and given[0].is_dir():
        contents = files.sort_out(files.list_folder(given[0])[0])
        paths, name = _recording_in_folder(given[0], contents), str(given[0])
        ignored = contents.videos if paths[0] in contents.stills else contents.stills
    else:
        contents = files.sort_out([path for path in given if not files.is_stray(path)] or given)
        paths = _recording_in_list(given, contents)
        name = str(paths[0]) + (f" (and {len(paths) - 1} more)" if len(paths) > 1 else "")
        ignored = sorted(set(contents.others).difference(paths))
        for path in ignored:
            if not path.exists():
                files.check_file(path)
    reader = _open_files(paths, name, plane)
    reader.note_ignored(ignored, "not part of the recording")
    reader.note_ignored(sorted(set(contents.results).difference(paths)), "cleanplate's own results")
    return reader


def _open_files(paths: list[Path], name: str, plane: Plane) -> Reader:
    # Each reader loads its own libraries, which other kinds of input should not wait for.
    videos = list(filter(files.is_video, paths))
    if not videos:
        from cleanplate.media.stills import Stills

        return Stills(paths, name, plane)
    if len(videos) < len(paths):
        still = next(path for path in paths if path not in videos)
        raise CleanplateError(f"{videos[0]} is a video and {still} is a still: give one recording at a time")
    plane.require_none(name)
    if all(files.suffix(path) == ".ser" for path in paths):
        from cleanplate.media.ser import Ser

        return Ser(paths, name)
    from cleanplate.media.video.reader import Video

    return Video(paths, name)


def _recording_in_folder(folder: Path, contents: Contents) -> list[Path]:
    stills, videos = files.one_per_photo(contents.stills), contents.videos
    # A lone picture beside a video is its thumbnail, or its plate.
    if len(stills) > 1 or (stills and not videos):
        return stills
    if len(videos) > 1:
        raise CleanplateError(
            f"{folder} holds {len(videos)} videos: list the parts of one recording, or use `batch` for each"
        )
    # A folder of nothing but masks or cutouts can only be meant as a recording of those.
    if paths := videos or list(filter(is_frame, contents.results)):
        return paths
    but = ", only cleanplate's own results" if contents.results else ""
    raise CleanplateError(f"{folder} holds no stills and no video{but}")


def _recording_in_list(given: list[Path], contents: Contents) -> list[Path]:
    """As for what a shell's `*` stands for: sidecar files are dropped, and f10 goes back behind f2."""
    meant = set(contents.videos + contents.stills or contents.results or contents.others)
    media = [path for path in given if path in meant]
    if len(media) > 1 and _is_alphabetical(media):
        media = files.in_natural_order(media)
    return files.one_per_photo(media)


def _is_alphabetical(paths: list[Path]) -> bool:
    """As a shell or `sorted` leaves them, in any locale. Another order is the caller's own, and is kept."""
    names = [str(path) for path in paths]
    orders = (str, str.casefold, lambda name: "".join(filter(str.isalnum, name.casefold())))
    return any(names == sorted(names, key=order) for order in orders)
