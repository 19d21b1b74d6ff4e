"""Large fetched files wait on disk, so that neither memory nor a worker's pipe has to hold them."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

LARGEST_IN_MEMORY = 2**20


class Spool(os.PathLike[str]):
    """A temporary file that lasts while this object does. Another process receives its path."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        handle, self._path = tempfile.mkstemp(prefix="textuality-")
        os.close(handle)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        self.size = 0
        self.extend(blocks)

    def extend(self, blocks: Iterable[bytes]) -> None:
        with open(self._path, "ab") as file:
            file.writelines(blocks)
            self.size = file.tell()

    def __len__(self) -> int:
        return self.size

    def __fspath__(self) -> str:
        return self._path

    def __reduce__(self) -> tuple[type[Path], tuple[str]]:
        return Path, (self._path,)


def held(data: bytes) -> bytes | Spool:
    """Returns small data as it is, and large data as a temporary file."""
    return data if len(data) <= LARGEST_IN_MEMORY else Spool([data])
