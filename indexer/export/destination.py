"""The folder that an export fills. A file appears whole or not at all, and replaces none."""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

import filelock

from detector.common.errors import TextualityError
from indexer.disk import write_whole
from indexer.sources import locations

STATE = ".textuality-export"
_NO_CONTENT = {STATE, ".DS_Store", "lost+found"}

LeftOut = list[tuple[str, str]]
"""The `uri` of each sample that could not be written, and why."""


class Destination:
    """`plan` says what is exported: only an export with the same plan goes on in the folder."""

    def __init__(self, folder: Path, plan: str, protected: Iterable[str]) -> None:
        self.folder, self._plan = Path(os.path.realpath(folder)), plan
        self._state = self.folder / STATE
        self._lock = filelock.FileLock(self._state / "lock", thread_local=False)
        self._drafts, self._made = itertools.count(), set[str]()
        for location in protected:
            path = locations.to_path(location)
            if path and self.folder.is_relative_to(os.path.realpath(path)):
                raise TextualityError(f"{folder} is within {path}, which the index uses.")

    def __enter__(self) -> Self:
        plan = self._state / "plan"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not plan.exists() and set(os.listdir(self.folder)) - _NO_CONTENT:
            raise TextualityError(f"{self.folder} is not empty: name a new folder.")
        self._state.mkdir(exist_ok=True)
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout as error:
            raise TextualityError(f"Another export is writing to {self.folder}.") from error
        if set(os.listdir(self.folder)) <= _NO_CONTENT:
            write_whole(plan, self._plan.encode())
        elif plan.read_bytes() != self._plan.encode():
            self._lock.release()
            raise TextualityError(
                f"{self.folder} holds an export of other images, or one that differs in --mask: "
                "name a new folder, or delete that one."
            )
        shutil.rmtree(self._state / "drafts", ignore_errors=True)
        (self._state / "drafts").mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._state / "drafts", ignore_errors=True)
        self._lock.release()

    def has(self, name: str) -> bool:
        return os.access(path := f"{self.folder}/{name}", os.F_OK) and os.path.isfile(path)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """Gives a draft, which takes the name if all goes well."""
        with self._draft(name) as draft, open(draft, "wb") as file:
            yield file

    def copy(self, source: str | Path, name: str) -> None:
        with self._draft(name) as draft:
            shutil.copyfile(source, draft)
            status = os.stat(source)
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))

    def note(self, name: str, left_out: LeftOut) -> None:
        """Keeps what a file lacks, for a later run that finds the file there to say again."""
        if left_out:
            write_whole(self._note(name), json.dumps(left_out).encode())
        else:
            self._note(name).unlink(missing_ok=True)

    def noted(self, name: str) -> LeftOut:
        note = self._note(name)
        return list(map(tuple, json.loads(note.read_bytes()))) if note.exists() else []

    def _note(self, name: str) -> Path:
        return self._state / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"

    @contextmanager
    def _draft(self, name: str) -> Iterator[str]:
        draft = f"{self._state}/drafts/{next(self._drafts)}"
        try:
            yield draft
            target = f"{self.folder}/{name}"
            if self.has(name):
                os.unlink(draft)
                return
            if (parent := os.path.dirname(target)) not in self._made:
                os.makedirs(parent, exist_ok=True)
                self._made.add(parent)
            os.rename(draft, target)
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(draft)
            raise
