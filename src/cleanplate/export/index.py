"""A batch's summary table and index page."""

import csv
import hashlib
import io
import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from cleanplate.errors import CleanplateError
from cleanplate.export.manifest import read_manifest
from cleanplate.export.ownership import Licence
from cleanplate.export.pages import render_page
from cleanplate.export.staging import staging_for
from cleanplate.export.summary import Summary
from cleanplate.export.targets import File, publishing, writing
from cleanplate.media.marks import MANIFEST

TABLE, PAGE = "summary.csv", "index.html"
_COLUMNS = ("name", "input", "status", "frames", "objects", "frames_with_objects", "unsure", "notes", "error")
_GENERATOR = b'<meta name="generator" content="cleanplate">'
_SEAL = re.compile(rb"(.*)<!-- SHA-256 of this page: (\w+), of the table: (\w+) -->\n", re.DOTALL)


@dataclass(frozen=True)
class Outcome:
    """What became of one recording in a batch."""

    name: str
    """Of its folder."""
    input: str
    status: Literal["done", "skipped", "failed"]
    """A recording is skipped if an earlier batch finished it."""
    summary: Summary | None = None
    error: str | None = None


class Index:
    """Both files are refreshed by every batch, unless someone has edited them."""

    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        """Check before the work that they can be written, and remove the last batch's.

        Those would make a batch look finished if it were interrupted.
        """
        self._folder, self._inputs = folder, inputs
        with writing(folder):
            own = _unedited(folder)
            is_resumed = own or any(folder.glob(f"*/{MANIFEST}"))
            self._kept = {
                name for name in (TABLE, PAGE) if is_resumed and name not in own and (folder / name).is_file()
            }
            files = [
                File(folder / name, lambda path: path.name in own)
                for name in (TABLE, PAGE)
                if name not in self._kept
            ]
            for file in files:
                file.check(Licence(inputs, overwrite=True))
                with staging_for(file.path):
                    pass
            for file in files:
                file.path.unlink(missing_ok=True)

    def write(self, outcomes: Sequence[Outcome], skipped: Mapping[str, Sequence[Path]]) -> None:
        """`skipped` has the files that were not run, by the reason."""
        table = _encoded([list(_COLUMNS), *map(_row, outcomes)])
        page = _page(self._folder, outcomes, skipped)
        page += f"<!-- SHA-256 of this page: {_digest(page)}, of the table: {_digest(table)} -->\n".encode()
        for name, content in ((TABLE, table), (PAGE, page)):
            file = File(self._folder / name)
            if name in self._kept or file.path.exists():
                logging.getLogger("cleanplate").warning(
                    "%s has been edited, so it was kept and not refreshed: move it away to get a new one",
                    file.shown,
                )
                continue
            with publishing([file], self._inputs, overwrite=False):
                file.staged.write_bytes(content)


def holds_index(folder: Path) -> bool:
    """Whether a batch wrote its results here."""
    with suppress(OSError):
        if (folder / PAGE).is_file():
            with (folder / PAGE).open("rb") as page:
                return _GENERATOR in page.read(200)
    return False


def _unedited(folder: Path) -> set[str]:
    table, page = (
        (folder / name).read_bytes() if (folder / name).is_file() else b"" for name in (TABLE, PAGE)
    )
    if (seal := _SEAL.fullmatch(page)) and seal[2].decode() == _digest(seal[1]):
        return {PAGE, TABLE} if seal[3].decode() == _digest(table) else {PAGE}
    # Release 0.1.0 sealed nothing, so its files are compared with what would be written, as far as can be.
    is_plain = _GENERATOR in page[:200] and page.rstrip().endswith(b"</html>") and b"<!--" not in page
    outcomes = _outcomes_in(table, folder)
    if is_plain and outcomes and all(it.summary or it.error for it in outcomes):
        is_plain = page.split() == _page(folder, outcomes, {}).split()
    return {name for name, own in ((PAGE, is_plain), (TABLE, outcomes)) if own}


def _outcomes_in(table: bytes, folder: Path) -> list[Outcome]:
    """Empty unless the table is what would be written for the recordings that it lists."""
    with suppress(ValueError, csv.Error, CleanplateError):
        rows, outcomes = [list(_COLUMNS)], []
        for row in list(csv.reader(io.StringIO(table.decode(), newline="")))[1:]:
            name, source, status, *_, error = row
            if status not in ("done", "skipped", "failed"):
                return []
            name = name if (folder / name).exists() else name.removeprefix("'")
            manifest = None if status == "failed" else read_manifest(folder / name)
            cause = error if status == "failed" else None
            outcomes.append(Outcome(name, source, status, manifest and manifest.summary, cause))  # type: ignore[arg-type]
            # A folder may have been deleted, to have its recording done again.
            rows.append(_row(outcomes[-1]) if manifest or cause else [*row[: len(_COLUMNS) - 1], ""])
        return outcomes if _encoded(rows) == table else []
    return []


def _row(outcome: Outcome) -> list[str]:
    cells = vars(outcome)
    if outcome.summary:
        cells = vars(outcome.summary) | cells | {"notes": " ".join(outcome.summary.notes)}
    return [_inert(cells.get(column)) for column in _COLUMNS]


def _encoded(rows: list[list[str]]) -> bytes:
    csv.writer(text := io.StringIO(newline="")).writerows(rows)
    return text.getvalue().encode(errors="replace")


def _page(folder: Path, outcomes: Sequence[Outcome], skipped: Mapping[str, Sequence[Path]]) -> bytes:
    rows = []
    for outcome in outcomes:
        manifest = read_manifest(folder / outcome.name) if outcome.summary else None
        page = "report.html" if manifest and "report.html" in manifest.entries else ""
        rows.append(
            (outcome, f"./{quote(os.fsencode(outcome.name))}/{page}", manifest and manifest.thumbnail)
        )
    summaries = [it.summary for it in outcomes if it.summary]
    return render_page(PAGE, rows=rows, summaries=summaries, skipped=skipped) + b"\n"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _inert(cell: object) -> str:
    """A spreadsheet would run a file name that starts like a formula."""
    text = "" if cell is None else str(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
