"""Files that survive a power cut: whole under their name, or not there."""

import os
from pathlib import Path

DRAFT_SUFFIX = ".draft"


def write_whole(path: Path, *blocks: bytes | memoryview) -> None:
    draft = path.with_name(path.name + DRAFT_SUFFIX)
    try:
        with draft.open("wb") as file:
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
