"""The command that spots written words."""

from pathlib import Path
from typing import Annotated

import typer

from detector.common.errors import ImageError, TextualityError
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX


def spot(
    image: Annotated[Path | None, typer.Option(help="A crop of the word.")] = None,
    text: Annotated[str | None, typer.Option(help="The word; needs `train spotter`.")] = None,
    page: Annotated[int | None, typer.Option("--id", help="An indexed page, with --box.")] = None,
    box: Annotated[
        str | None, typer.Option(help="x1,y1,x2,y2 round the word on that page.")
    ] = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    limit: options.Limit = 20,
    folder: options.Folder = None,
    spotter: options.Spotter = None,
    kind: options.OutputFormat = None,
    output: options.Output = None,
    canvas: options.Canvas = None,
) -> None:
    """Find a written word, by example or by string."""
    from indexer.output import columns
    from indexer.output.writing import write_rows
    from spotter.rows import MAX_LIMIT, parse_box
    from textuality.index import Index

    if sum(way is not None for way in (image, text, box)) != 1 or (page is None) != (box is None):
        raise TextualityError("Give --image, or --text, or --id with --box.")
    limit = limit or MAX_LIMIT
    with Index(index, spotter=spotter) as opened:
        if text is not None:
            spots = opened.spot_text(text, limit=limit, folder=folder)
        elif image:
            try:
                spots = opened.spot_image(image, limit=limit, folder=folder)
            except ImageError as error:
                raise TextualityError(f"{image}: {error}") from error
        else:
            spots = opened.spot_box(page or 0, parse_box(box or ""), limit=limit, folder=folder)
    write_rows(spots, columns.SPOT, kind, output, canvas)
