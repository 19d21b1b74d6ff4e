"""The command that searches an index."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import textuality
from indexer.output.formats import Format
from indexer.query import VERIFIED, Order, Query
from indexer.text.scripts import SCRIPTS
from textuality.cli import options
from textuality.cli.options import DEFAULT_INDEX, Command
from textuality.cli.terminal import say

if TYPE_CHECKING:
    from indexer.search import Tally

_SHOWN_HITS = 20


def _option(text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, help=text, **limits)


def _share(text: str) -> Any:
    return _option(text, min=0, max=1)


def _query_options(
    *,
    text: Annotated[
        str | None, _option('Words or a "phrase" that the image shows; needs `index --read`.')
    ] = None,
    exact: Annotated[bool, _option("Allow no near match.", "--exact")] = False,
    regex: Annotated[str | None, _option("A regular expression, in RE2's syntax.")] = None,
    keywords: Annotated[Path | None, _option("A text file with a query on each line.")] = None,
    words: Annotated[int | None, _option("Rank by the N most textual words.", min=1)] = None,
    like: Annotated[int | None, _option("Rank by likeness to this image's text.")] = None,
    verify: Annotated[
        int, _option("How many images --like looks at again, where it has no read text.", min=0)
    ] = VERIFIED,
    order: Annotated[Order, _option("The most or the least textual first.")] = "most",
    textuality: Annotated[float, _share("The least probability of text.")] = 0,
    max_textuality: Annotated[float, _share("For images without text.")] = 1,
    max_text_area: Annotated[float, _share("The most of an image that text may cover.")] = 1,
    folder: options.Folder = None,
    after: Annotated[str | None, _option("Taken on this date or later.", metavar="DATE")] = None,
    before: Annotated[str | None, _option("Taken before this date.", metavar="DATE")] = None,
    script: Annotated[str | None, _option(f"With text in one of: {', '.join(SCRIPTS)}.")] = None,
    fold_copies: Annotated[bool, _option("One hit for a file's copies.", "--fold-copies")] = False,
    with_lines: Annotated[bool, _option("Add all stored lines.", "--with-lines")] = False,
    limit: Annotated[
        int | None,
        _option("How many hits; 0 for all. By default 20, but all for a file or an export.", min=0),
    ] = None,
    offset: Annotated[int, _option("How many hits to pass over first.", min=0)] = 0,
) -> None:
    """Only its signature is used."""


def with_query_options(command: Command) -> Command:
    """Gives a command the options of a search, in place of its `**` parameter."""
    *own, _ = (signature := inspect.signature(command)).parameters.values()
    every = [*own, *inspect.signature(_query_options).parameters.values()]
    vars(command)["__signature__"] = signature.replace(parameters=every)
    command.__annotations__ = {option.name: option.annotation for option in every}
    return command


def query_of(given: dict[str, Any], default_limit: int = 0) -> Query:
    """Returns the query for the options that `with_query_options` added."""
    limit: Any = default_limit if given["limit"] is None else given["limit"]
    return Query.of(**given | {"limit": limit})


def say_tally(tally: "Tally", *, cut_short: bool = False) -> None:
    """Says on stderr what the rows do not: each keyword's count, and what the answer lacks."""
    for term, count in tally.terms.items():
        say(f"{term}: {count:,} hit{'s' * (count > 1)}" if count else f"{term}: no hits")
    if cut_short:
        say(f"These are {tally.listed:,} of {tally.total:,} hits: --limit 0 lists all.")
    if tally.pending:
        say(
            f"The answer is incomplete: {tally.pending:,} pending "
            f"image{'s' * (tally.pending > 1)} could not be searched yet. "
            "`textuality status --pending` lists them."
        )


@with_query_options
def search(
    index: options.IndexFolder = DEFAULT_INDEX,
    kind: options.OutputFormat = None,
    output: options.Output = None,
    canvas: options.Canvas = None,
    **given: Any,
) -> None:
    """List images: the most textual first, or those that show some text."""
    from indexer.output.answers import write_answer

    exports = output or given["with_lines"] or given["keywords"] or kind == Format.HTML
    query = query_of(given, 0 if exports else _SHOWN_HITS)
    with textuality.Index(index) as opened, opened.store.reading() as (connection, snapshot):
        tally = write_answer(connection, snapshot, query, kind, output, canvas).tally
    by_default = given["limit"] is None and query.is_for_text
    say_tally(tally, cut_short=by_default and query.offset + tally.listed < tally.total)
