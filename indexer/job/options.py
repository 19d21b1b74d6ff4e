"""The options of a job. Each is named here once, and Python and the command line both take it."""

import os
from collections.abc import Sequence
from typing import Annotated, TypedDict


class JobOptions(TypedDict, total=False):
    read: Annotated[bool, "Recognise the text too."]
    recogniser: Annotated[
        str | os.PathLike[str] | None, "A folder with a PP-OCR recognition model."
    ]
    lines: Annotated[bool, "Store the outlines of the text lines, without reading them."]
    spot: Annotated[bool, "Prepare the pages for word spotting too."]
    thorough: Annotated[bool | None, "Look at every pixel of every image, from now on."]
    exclude: Annotated[Sequence[str], "A glob of files or folders to skip; may be repeated."]
    column: Annotated[str | None, "The column of a table that holds the images or their URLs."]
    rebuild: Annotated[bool, "Index all again, and upgrade the shipped models. Searches go on."]
    retry_failed: Annotated[bool, "Try the failed files again."]
    watch: Annotated[bool, "Stay, and keep the index up to date with its sources."]
