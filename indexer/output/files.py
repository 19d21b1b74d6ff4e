"""Where results go."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from detector.common.errors import TextualityError

Output = Path | IO[bytes] | None
"""A file's name, an open file, or None for stdout."""


@contextmanager
def opened(output: Output) -> Iterator[IO[bytes]]:
    """A file gets its name once it is whole, so a failure leaves an earlier export as it was."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif not isinstance(output, Path):
        yield output
    elif output.is_symlink() or (output.exists() and not output.is_file()):
        with output.open("wb") as file:
            yield file
    else:
        if not output.parent.is_dir():
            raise TextualityError(f"No such folder: {output.parent}")
        draft = output.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(output)
        finally:
            draft.unlink(missing_ok=True)
