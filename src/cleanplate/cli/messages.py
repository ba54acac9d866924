"""What the terminal shows. Only --json goes to stdout."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cleanplate.progress import tracked_by

if TYPE_CHECKING:
    from cleanplate.export.summary import Summary

log = logging.getLogger("cleanplate")


@dataclass(frozen=True)
class MessageFlags:
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only errors.")] = False
    json: Annotated[bool, Option("--json", help="Print the result as JSON on stdout.")] = False

    def show(self, summary: Summary) -> None:
        for note in summary.notes:
            log.warning("Note: %s", note)
        facts = [counted(summary.frames, "frame")]
        if summary.frames_with_objects is not None:
            facts.append(f"{summary.frames_with_objects:,} with objects")
        if summary.unsure is not None:
            facts.append(f"{summary.unsure:.1%} of the plate is unsure")
        log.info("%s: %s.", summary.input, ", ".join(facts))
        log.info("Wrote %s", ", ".join(summary.outputs))
        self.show_json(asdict(summary))

    def show_json(self, value: object) -> None:
        if self.json:
            print(json.dumps(value), flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    """One line, in which a file's name can neither break the line nor steer the terminal."""
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), file=sys.stderr, flush=True)


@contextmanager
def on_terminal(*, quiet: bool) -> Iterator[None]:
    """Show the library's messages, and on a terminal its progress."""
    with ExitStack() as stack:
        handler = _Say()
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.ERROR if quiet else logging.INFO)
        log.addHandler(handler)
        if sys.stderr.isatty() and not quiet:
            stack.enter_context(_progress_bars())
        yield


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _progress_bars() -> Iterator[None]:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )

    def tracker(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        task = bars.add_task(description, total=total)
        bars.start()
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:  # So that what follows on stdout is not drawn over.
                bars.stop()

    try:
        with tracked_by(tracker):
            yield
    finally:
        bars.stop()
