"""`cleanplate batch`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import cleanplate
from cleanplate.cli.messages import log
from cleanplate.cli.shared import JobFlags, MessageFlags, OutputFlags, Overwrite, output


def batch(
    *,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT", readable=False, help="Recordings. A folder of videos or stacks stands for each."
        ),
    ],
    output: Annotated[Path, output("DIR", "The folder for summary.csv, index.html and a folder each.")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send the work to this Dask cluster.")
    ] = None,
    split: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Spread longer videos over the workers.")
    ] = None,
    overwrite: Overwrite = False,
    outputs: OutputFlags,
    job: JobFlags,
    messages: MessageFlags,
) -> None:
    """Run on many recordings, and resume where it stopped."""
    settings: dict[str, Any] = job.settings() | {"scheduler": scheduler, "split": split}
    outcomes = cleanplate.batch(inputs, output, outputs=outputs.names(), overwrite=overwrite, **settings)
    counts = Counter(outcome.status for outcome in outcomes)
    log.info(
        "%d done, %d skipped, %d failed. See %s",
        *(counts["done"], counts["skipped"], counts["failed"], output / "index.html"),
    )
    messages.show_json([asdict(outcome) for outcome in outcomes])
    if counts["failed"]:
        raise typer.Exit(1)
