"""The command that outlines text lines."""

from pathlib import Path
from typing import Annotated

import typer

from detector.results import Method, Request
from textuality.cli import options


def detect(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="Files, or any other source.")
    ],
    method: Annotated[
        Method, options.setting("method", "words: by the visual words' votes alone.")
    ] = Method.BEST,
    model: options.Model = None,
    workers: options.Workers = None,
    read: options.Read = False,
    recogniser: options.Recogniser = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the textual words and their estimates.")
    ] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Look at every pixel of every image.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(help="A folder for the images with their lines.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A glob of files or folders to skip; may be repeated.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The column of a table that holds the images or their URLs.")
    ] = None,
    kind: options.OutputFormat = None,
    output: options.Output = None,
) -> None:
    """Outline the text lines of images."""
    from textuality.cli import detect_job

    failures = detect_job.run(
        images,
        {"exclude": exclude, "column": column},
        Request(method, read or bool(recogniser), explain, thorough),
        model=model,
        recogniser=recogniser,
        workers=workers,
        draw=draw,
        kind=kind,
        output=output,
    )
    raise typer.Exit(bool(failures))
