"""Reading a SQLite catalog in a folder that cannot be written."""

import sqlite3
from contextlib import closing
from pathlib import Path


def address(path: Path) -> str:
    """Returns the URI that opens a catalog without making the files of its write-ahead log."""
    has_log = path.with_name(f"{path.name}-wal").exists()
    return f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"


def copy(path: Path, target: Path) -> None:
    """Copies a catalog as its last commit left it, so that the copy can be migrated."""
    with (
        closing(sqlite3.connect(address(path), uri=True)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)
