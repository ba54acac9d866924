"""The folder that `run` fills."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from cleanplate.export.manifest import ENTRIES, Manifest, file_digest, read_manifest
from cleanplate.export.ownership import Licence
from cleanplate.export.staging import discard_partial, is_unfinished, marked_unfinished
from cleanplate.export.targets import File, PictureFolder, Target, refuse_folder_of_inputs, refuse_overlaps
from cleanplate.media.files import PathLike
from cleanplate.media.marks import MANIFEST


class RunFolder(Target):
    def __init__(
        self, path: PathLike, entries: Iterable[str], pictures: Sequence[str], *, only_missing: bool = False
    ) -> None:
        """`pictures` are the names in each folder of frames. With `only_missing`, all that is there stays."""
        super().__init__(path)
        self._pictures, self._only_missing = pictures, only_missing
        self.entries = {name: self._entry(name) for name in entries}

    def check(self, licence: Licence) -> None:
        self.check_kind(folder=True)
        refuse_folder_of_inputs(self, licence.inputs)
        refuse_overlaps(list(self.entries.values()))  # Links may lead two to one place.
        licence = licence._replace(overwrite=licence.overwrite or is_unfinished(self.path))
        for entry in self.entries.values():
            entry.check(licence)
        for entry in self._outdated():
            if entry.shown.name not in self.entries:
                entry.check(licence)
        Licence(licence.inputs, overwrite=True).check(
            self.shown / MANIFEST, ours=bool(read_manifest(self.path))
        )

    def stage(self, stack: ExitStack) -> None:
        discard_unfinished_run(self.path)
        super().stage(stack)
        self.staged.mkdir()
        for name, entry in self.entries.items():
            # A link or a mount may lead to another disk, to which nothing can be renamed from here.
            if entry.shown.is_symlink() or entry.path.is_dir():
                entry.stage(stack)
            else:
                entry.staged = self.staged.with_name(name)

    def stage_manifest(self, manifest: Manifest) -> None:
        """Adds the staged entries to those that it lists."""
        sizes, digests = dict(manifest.entries), dict(manifest.digests)
        for name, entry in self.entries.items():
            if entry.staged.is_dir():
                sizes[name] = len(PictureFolder(entry.staged).pictures())
            else:
                sizes[name], digests[name] = entry.staged.stat().st_size, file_digest(entry.staged)
        (self.staged / MANIFEST).write_text(replace(manifest, entries=sizes, digests=digests).encoded())

    def commit(self) -> None:
        if not self.path.exists():
            for name, entry in self.entries.items():
                entry.staged.rename(self.staged / name)
            return self.move_into_place()
        # At every step, the manifest in place vouches for the files in place.
        with nullcontext() if self._only_missing else marked_unfinished(self.path):
            for entry in self._outdated():
                self._remove(entry)
            (self.staged / MANIFEST).replace(self.path / MANIFEST)
            for entry in self.entries.values():
                entry.commit()

    def _entry(self, name: str) -> Target:
        if Path(name).suffix:
            return File(self.shown / name, self._is_own)
        return PictureFolder(self.shown / name, self._pictures, only_missing=self._only_missing)

    def _is_own(self, path: Path) -> bool:
        manifest = read_manifest(self.path)
        return manifest is not None and manifest.vouches_for(path)

    def _outdated(self) -> list[Target]:
        """What an earlier run wrote here, less the files that someone has changed since."""
        manifest = None if self._only_missing else read_manifest(self.path)
        paths = [self.shown / name for name in manifest.entries] if manifest else []
        return [
            PictureFolder(path) if path.is_dir() else File(path)
            for path in paths
            if (path.is_dir() and not path.suffix) or self._is_own(path)
        ]

    def _remove(self, entry: Target) -> None:
        is_written_anew = entry.shown.name in self.entries
        if isinstance(entry, PictureFolder):
            if not is_written_anew:
                with marked_unfinished(entry.path):
                    entry.remove_own()
                with suppress(OSError):  # It holds the user's files too, or is their link.
                    entry.shown.rmdir()
        else:
            (entry.path if is_written_anew else entry.shown).unlink()


def missing_entries(folder: Path, manifest: Manifest, pictures: Sequence[str]) -> list[str]:
    """What a finished run wrote, and has since been deleted, whole or in part."""

    def is_missing(path: Path) -> bool:
        if path.suffix or not path.is_dir():
            return not path.exists()
        # A frame that does not decode never had a picture.
        return len({it.name for it in path.iterdir()}.intersection(pictures)) < manifest.entries[path.name]

    return [name for name in manifest.entries if is_missing(folder / name)]


def discard_unfinished_run(folder: Path) -> None:
    """Remove what a run into this folder had staged, on any disk."""
    for path in (folder, *(folder / name for name in ENTRIES.values())):
        discard_partial(path.resolve())
