"""The command that searches an index."""

from typing import Annotated

import typer

from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX


def search(
    index: options.IndexFolder = DEFAULT_INDEX,
    limit: options.Limit = 20,
    offset: Annotated[int, typer.Option(min=0)] = 0,
    textuality: Annotated[
        float, typer.Option(min=0, max=1, help="The least probability of text.")
    ] = 0,
    max_textuality: Annotated[
        float, typer.Option(min=0, max=1, help="For images without text.")
    ] = 1,
    max_text_area: Annotated[
        float, typer.Option(min=0, max=1, help="The most of an image that text may cover.")
    ] = 1,
    words: Annotated[
        int | None, typer.Option(min=1, help="Rank by the N most textual words.")
    ] = None,
    like: Annotated[int | None, typer.Option(help="Rank by likeness to this image's text.")] = None,
    text: Annotated[
        str | None, typer.Option(help="Words that the image shows; needs `index --read`.")
    ] = None,
    folder: options.Folder = None,
    kind: options.OutputFormat = None,
    output: options.Output = None,
    canvas: options.Canvas = None,
) -> None:
    """List images, the most textual first."""
    from indexer.output import columns
    from indexer.output.writing import write_rows
    from indexer.search import Query
    from textuality.index import Index

    query = Query(
        limit, offset, textuality, max_textuality, max_text_area, words, like, text, folder
    )
    with Index(index) as opened:
        write_rows(
            opened.stream(query),
            columns.HIT if text is None else columns.TEXT_HIT,
            kind,
            output,
            canvas,
        )
