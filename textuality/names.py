"""How callers name files and folders."""

import os
from typing import TypeAlias

Name: TypeAlias = str | os.PathLike[str]


def as_text(name: Name | None) -> str | None:
    return None if name is None else os.fspath(name)
