"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.output.formats import Format


def setting(name: str, text: str, **limits: Any) -> Any:
    """An option that a TEXTUALITY_ variable can give too."""
    return typer.Option(
        f"--{name}", envvar=f"TEXTUALITY_{name.upper().replace('-', '_')}", help=text, **limits
    )


DEFAULT_INDEX = Path("textuality-index")
IndexFolder = Annotated[Path, setting("index", "The index's folder.")]
Model = Annotated[Path | None, setting("model", "A folder that `train words` wrote.")]
Recogniser = Annotated[
    Path | None, setting("recogniser", "A folder with a PP-OCR recognition model.")
]
Workers = Annotated[
    int | None, setting("workers", "Worker processes. By default, one a core.", min=1)
]
Read = Annotated[bool, setting("read", "Recognise the text too.")]
Spot = Annotated[bool, setting("spot", "Prepare the pages for word spotting too.")]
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
