"""The file in a run's folder that says what was written there, from what, and how."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cleanplate.errors import CleanplateError
from cleanplate.export.summary import Summary
from cleanplate.media.marks import MANIFEST

FORMAT = 1
ENTRIES = {
    "plate": "plate.png",
    "exact_plate": "plate.tif",
    "confidence": "confidence.png",
    "masks": "masks",
    "probability": "probability",
    "objects": "objects.csv",
    "mot": "mot.txt",
    "coco": "coco.json",
    "overlay": "overlay.mp4",
    "report": "report.html",
}


@dataclass(frozen=True)
class Manifest:
    source: str
    """Absolute path of the recording."""
    input_digest: str
    settings: dict[str, Any]
    entries: dict[str, int]
    """Name -> bytes in a file, or pictures in a folder."""
    summary: Summary
    thumbnail: str
    """The plate, small, as a `data:` address."""
    digests: dict[str, str] = field(default_factory=dict)
    """Name -> SHA-256 of a file. Release 0.1.0 wrote none."""

    def vouches_for(self, path: Path) -> bool:
        """Whether this file is still what the run wrote."""
        if not path.is_file() or path.stat().st_size != self.entries.get(path.name):
            return False
        return path.name not in self.digests or self.digests[path.name] == file_digest(path)

    def encoded(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1)


def read_manifest(folder: Path) -> Manifest | None:
    """None if there is none, or it is damaged."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if (format := stored.pop("format")) == FORMAT:
            summary = stored["summary"]
            summary.update(outputs=tuple(summary["outputs"]), notes=tuple(summary["notes"]))
            entries = {k: v for k, v in stored["entries"].items() if k in ENTRIES.values()}
            return Manifest(**stored | {"summary": Summary(**summary), "entries": entries})
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return None
    raise CleanplateError(f"{folder} holds results in format {format}, from a later cleanplate: upgrade it")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def input_digest(files: Iterable[tuple[str, Path]]) -> str:
    """Of each file's name, size and time of change, and of the first one's first bytes."""
    digest, start = hashlib.sha256(), None
    for name, path in files:
        status = path.stat()
        digest.update(ascii((name, status.st_size, status.st_mtime_ns)).encode())
        if start is None:
            with path.open("rb") as file:
                start = file.read(1 << 16)
    digest.update(start or b"")
    return digest.hexdigest()
