"""Where outputs go: checked before the work starts, and filled only when it has succeeded."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import permutations
from pathlib import Path

from cleanplate.errors import CleanplateError
from cleanplate.export.ownership import Licence
from cleanplate.export.staging import is_unfinished, marked_unfinished, staging_for
from cleanplate.media import files
from cleanplate.media.files import PathLike
from cleanplate.media.marks import is_unchanged_frame

STAGED = "result"
"""It has no extension, so that what a kill leaves passes for nothing."""


class Target(ABC):
    staged: Path
    """Where to write, in a hidden folder, while `publishing` is open."""

    def __init__(self, path: PathLike) -> None:
        self.shown = Path(path)
        self.path = Path(os.path.realpath(path))

    def stage(self, stack: ExitStack) -> None:
        self.staged = stack.enter_context(staging_for(self.path)) / STAGED

    @abstractmethod
    def check(self, licence: Licence) -> None:
        """Refuse to write here, if there is a reason."""

    @abstractmethod
    def commit(self) -> None:
        """Move what was staged into place."""

    def check_kind(self, *, folder: bool) -> None:
        if self.shown.is_symlink() and not self.path.parent.exists():
            raise CleanplateError(
                f"cannot write {self.shown}: it links into {self.path.parent}, which is missing"
            )
        blocker = next(path for path in self.path.parents if path.exists())
        if not blocker.is_dir():
            raise CleanplateError(f"cannot write {self.shown}: {blocker} is not a folder")
        with suppress(FileNotFoundError):
            self.path.stat()  # Unlike `exists`, it tells of a name that is too long or a folder that is shut.
        if self.path.exists() and not (self.path.is_dir() if folder else self.path.is_file()):
            kind = "a folder" if folder else "an ordinary file"
            raise CleanplateError(f"cannot write {self.shown}: it exists, and is not {kind}")

    def move_into_place(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.staged.replace(self.path)


class File(Target):
    def __init__(self, path: PathLike, is_own: Callable[[Path], bool] | None = None) -> None:
        """`is_own` is for a file that the user did not name: it tells whether one found there is a result."""
        super().__init__(path)
        self._is_own = is_own

    def check(self, licence: Licence) -> None:
        self.check_kind(folder=False)
        if self.path.exists():
            licence.check(self.shown, ours=self._is_own is None or self._is_own(self.shown))

    def commit(self) -> None:
        self.move_into_place()


class PictureFolder(Target):
    """One picture for each frame."""

    def __init__(self, path: PathLike, names: Sequence[str] = (), *, only_missing: bool = False) -> None:
        """`names` are those of the pictures to come."""
        super().__init__(path)
        self._names, self._only_missing = names, only_missing

    def check(self, licence: Licence) -> None:
        self.check_kind(folder=True)
        refuse_folder_of_inputs(self, licence.inputs)
        if self._only_missing or not self.pictures():
            return
        # No input lies here, and looking for each picture among them would take their number squared.
        licence = Licence((), licence.overwrite or is_unfinished(self.path))
        for path in (self.shown / name for name in self._names):
            licence.check(path, ours=is_unchanged_frame(path))
        if not licence.overwrite:
            raise CleanplateError(f"{self.shown} holds pictures already: use --overwrite to replace results")

    def commit(self) -> None:
        if not self.path.exists():
            return self.move_into_place()
        pictures = list(self.staged.iterdir())
        with nullcontext() if self._only_missing else marked_unfinished(self.path):
            if not self._only_missing:
                self.remove_own()
            for picture in pictures:
                if not os.path.lexists(self.path / picture.name):
                    picture.replace(self.path / picture.name)

    def remove_own(self) -> None:
        for picture in filter(is_unchanged_frame, self.pictures()):
            picture.unlink()

    def pictures(self) -> list[Path]:
        entries = self.path.iterdir() if self.path.is_dir() else ()
        return [path for path in entries if files.suffix(path) in (".png", ".tif")]


def refuse_folder_of_inputs(target: Target, inputs: Sequence[Path]) -> None:
    """Results among the stills that they came from would replace them, or join the recording."""
    if not target.path.is_dir():
        return
    stills = [path for path in inputs if files.suffix(path) in files.STILLS]
    folders = {path.parent: path for path in stills}
    folders |= {path.resolve().parent: path for path in stills if path.is_symlink()}
    for folder, still in folders.items():
        if folder.is_dir() and folder.samefile(target.path):
            raise CleanplateError(f"{target.shown} holds the input {still.name}: choose another folder")


@contextmanager
def publishing(targets: Sequence[Target], inputs: Sequence[Path], overwrite: bool) -> Iterator[None]:
    """Check and stage the targets, and commit them if the block ends well."""
    refuse_overlaps(targets)
    licence = Licence(inputs, overwrite)
    with ExitStack() as stack:
        for target in targets:
            with writing(target.shown):
                target.check(licence)
                target.stage(stack)
        with writing(targets[0].shown):
            yield
            for target in targets:  # Hours may have passed.
                target.check(licence)
        for target in targets:
            with writing(target.shown):
                target.commit()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CleanplateError(f"cannot write {path}: {error.strerror or error}") from error


def refuse_overlaps(targets: Sequence[Target]) -> None:
    for one, other in permutations(targets, 2):
        if one.path == other.path or (isinstance(one, File) and one.path in other.path.parents):
            raise CleanplateError(f"{one.shown} is given for two outputs")
        stray = other.path.parent == one.path and files.suffix(other.path) in files.STILLS
        if stray and isinstance(one, PictureFolder):
            raise CleanplateError(
                f"{other.shown} would lie among the frames in {one.shown}: put it elsewhere"
            )
