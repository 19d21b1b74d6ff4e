"""The command that spots written words."""

import functools
from pathlib import Path
from typing import Annotated, Any

import typer

import textuality
from detector.common.errors import ImageError, TextualityError
from spotter.rows import LIKELY, MAX_LIMIT, SPOT_COLUMNS, VERDICT_COLUMNS, SpotList, parse_box
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX
from textuality.cli.searching import say_tally
from textuality.cli.terminal import say

_PLACE = "ID:x1,y1,x2,y2"


def _places(what: str) -> Any:
    return typer.Option(metavar=_PLACE, help=f"{what} this hit of the query, for good.")


def _place(text: str) -> dict[str, Any]:
    image, _, box = text.partition(":")
    if not (image.isascii() and image.isdigit() and len(image) < 20):
        raise TextualityError(f"A hit is named as {_PLACE}, not {text[:40]!r}.")
    return {"id": int(image), "box": parse_box(box.strip("[] "))}


def _remark(spots: SpotList, is_first_page: bool) -> None:
    from indexer.search import Tally

    if is_first_page and not any(spot["score"] >= LIKELY for spot in spots):
        say(f"No hit scores {LIKELY} or more: the word is probably not in these pages.")
    say_tally(Tally(len(spots), len(spots), spots.pending, {}))


def spot(
    image: Annotated[Path | None, typer.Option(help="A crop of the word.")] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="A word or phrase. Repeat it for several.")
    ] = None,
    page: Annotated[int | None, typer.Option("--id", help="An indexed page, with --box.")] = None,
    box: Annotated[
        str | None, typer.Option(help="x1,y1,x2,y2 round the word on that page.")
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="Only pages with all the words.")
    ] = False,
    printed: Annotated[
        bool, typer.Option("--printed", help="Also what --read has read of the words.")
    ] = False,
    accept: Annotated[list[str] | None, _places("Accept")] = None,
    reject: Annotated[list[str] | None, _places("Reject")] = None,
    undo: Annotated[list[str] | None, _places("Take back the verdict on")] = None,
    accepted: Annotated[bool, typer.Option("--accepted", help="Only accepted hits.")] = False,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="List all verdicts, and spot nothing.")
    ] = False,
    index: options.IndexFolder = DEFAULT_INDEX,
    limit: options.Limit = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many hits to pass over.")] = 0,
    folder: options.Folder = None,
    spotter: options.Spotter = None,
    kind: options.OutputFormat = None,
    output: options.Output = None,
    canvas: options.Canvas = None,
) -> None:
    """Find a written word, typed or by example."""
    from indexer.output.writing import write_rows

    if sum(map(bool, (image, text, box, verdicts))) != 1 or (page is None) != (box is None):
        raise TextualityError("Give --image, or --text, or --id with --box, or --verdicts.")
    given: dict[Any, Any] = {"accepted": accept, "rejected": reject, None: undo}
    judged = [(_place(one), verdict) for verdict, own in given.items() for one in own or []]
    if judged and (verdicts or len(text or []) > 1):
        raise TextualityError("A verdict belongs to one query: give one word or example with it.")
    with textuality.Index(index, spotter=spotter) as opened:
        if verdicts:
            write_rows(opened.spot_verdicts(), VERDICT_COLUMNS, kind, output)
            return
        if text:
            search = functools.partial(opened.spot_text, text, together=together, printed=printed)
        elif image:
            search = functools.partial(opened.spot_image, image)
        else:
            search = functools.partial(opened.spot_box, page or 0, parse_box(box or ""))
        try:
            query = search(accepted=True).query if judged else ""
            for place, verdict in judged:
                opened.judge_spot(place | {"query": query}, verdict)  # type: ignore[arg-type]
            count = limit or MAX_LIMIT - offset
            spots = search(limit=count, offset=offset, folder=folder, accepted=accepted)
        except ImageError as error:
            raise TextualityError(f"{image or f'Image {page}'}: {error}") from error
    write_rows(spots, SPOT_COLUMNS, kind, output, canvas)
    _remark(spots, not offset and not accepted)
