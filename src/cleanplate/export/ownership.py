"""The one rule for what may be replaced or removed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cleanplate.errors import CleanplateError


class Licence(NamedTuple):
    """What a job may do to the files that it finds in its way."""

    inputs: Sequence[Path]
    overwrite: bool

    def check(self, path: Path, *, ours: bool) -> None:
        """Refuse to replace a file, unless overwriting was asked for and the file is `ours`.

        It is if the user named it as an output, or if it is provably an unchanged result of cleanplate's.
        """
        if not os.path.lexists(path):  # A link into a disk that is not plugged in is a file too.
            return
        if path.exists() and any(source.exists() and source.samefile(path) for source in self.inputs):
            raise CleanplateError(f"{path} is an input, and is never replaced: choose another output")
        if not ours:
            raise CleanplateError(
                f"{path} exists, and cleanplate did not write it or it was changed since, so it is never "
                "replaced: move it away, or choose another output"
            )
        if not self.overwrite:
            raise CleanplateError(f"{path} exists already: use --overwrite to replace it")
