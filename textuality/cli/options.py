"""Options that several commands take."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer

from indexer.job.options import JobOptions
from indexer.output.formats import Format

Command = TypeVar("Command", bound=Callable[..., None])
_ONCE = ("rebuild", "retry_failed")
"""No variable gives these, since it would ask for them at every run."""


def setting(name: str, text: str, **limits: Any) -> Any:
    """An option that a TEXTUALITY_ variable can give too."""
    return typer.Option(
        f"--{name}", envvar=f"TEXTUALITY_{name.upper().replace('-', '_')}", help=text, **limits
    )


def _job_option(name: str) -> inspect.Parameter:
    kind, text = get_args(JobOptions.__annotations__[name])
    flag = name.replace("_", "-")
    if kind == bool | None:
        option = typer.Option(
            f"--{flag}/--no-{flag}", envvar=f"TEXTUALITY_{name.upper()}", help=text
        )
    else:
        option = typer.Option(f"--{flag}", help=text) if name in _ONCE else setting(flag, text)
    if kind == Sequence[str]:
        kind = list[str] | None
    elif kind not in (bool, bool | None):
        kind = str | None
    default = False if kind is bool else None
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])


def with_job_options(*left_out: str) -> Callable[[Command], Command]:
    """Gives a command an option for each of `JobOptions`, in place of its `**` parameter."""

    def extend(command: Command) -> Command:
        *own, _ = (signature := inspect.signature(command)).parameters.values()
        added = [_job_option(name) for name in JobOptions.__annotations__ if name not in left_out]
        vars(command)["__signature__"] = signature.replace(parameters=own + added)
        command.__annotations__ = {option.name: option.annotation for option in own + added}
        return command

    return extend


DEFAULT_INDEX = Path("textuality-index")
IndexFolder = Annotated[Path, setting("index", "The index's folder.")]
Model = Annotated[Path | None, setting("model", "A folder that `train words` wrote, or `shipped`.")]
Recogniser = Annotated[
    Path | None, setting("recogniser", "A folder with a PP-OCR recognition model.")
]
Workers = Annotated[
    int | None, setting("workers", "Worker processes. By default, one a core.", min=1)
]
Read = Annotated[bool, setting("read", "Recognise the text too.")]
Spotter = Annotated[
    Path | None, setting("spotter", "Another index of this hand, or its spotter.npz.")
]
Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...", help="Folders, files, globs, lists, zip or tar archives, URLs."
    ),
]
Limit = Annotated[int, typer.Option(min=0, help="How many hits; 0 for all.")]
Folder = Annotated[
    str | None, typer.Option("--folder", "--source", help="Only this source or folder.")
]
OutputFormat = Annotated[
    Format | None, setting("format", "By default, by --output's suffix, or table.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file, instead of stdout.")]
Canvas = Annotated[
    str | None,
    typer.Option(help="For annotations: a canvas URL with {id}, {name}, {stem} or {page}."),
]
