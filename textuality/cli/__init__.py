"""The command line. A command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from detector.common.errors import TextualityError, cause
from textuality.cli import detecting, exporting, indexing, searching, serving, spotting, training

app = typer.Typer(
    help="Find the images that show text, outline their lines, and find words in them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serving.serve,
    indexing.index,
    searching.search,
    exporting.export,
    detecting.detect,
    spotting.spot,
    indexing.status,
    indexing.remove,
    indexing.relocate,
):
    app.command()(command)
app.add_typer(training.app, name="train")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(metadata.version("textuality"))
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _fail(message: str) -> NoReturn:
    from textuality.cli.terminal import say

    say(message)
    sys.exit(1)


def main() -> None:
    # Work is spread over processes; idle thread pools would only spin against a CPU quota.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Full collections over the libraries' objects, while importing and again at exit, would take
    # a third of a short command's time.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="textuality")
    except TextualityError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {cause(error)}" if error.filename else cause(error))
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        if not isinstance(error, DBAPIError):
            raise
        _fail(f"The catalog's database failed: {cause(error.orig or error)}")
