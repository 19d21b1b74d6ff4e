"""An index on disk: a folder of segments and models, and the catalog that says which count."""

import json
import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sql

from detector.common.errors import NotReadyError, TextualityError
from detector.word_table import WordTable, fingerprint, model_files
from indexer.catalog import database, readonly, schema
from indexer.disk import DRAFT_SUFFIX, sync_folder, write_whole
from indexer.segments.segment import DamagedSegmentError, Segment
from indexer.segments.snapshot import Masked, Snapshot
from indexer.text import postings

FORMAT = 2
MARKER = "index.json"
_LOCK, _CATALOG = "writer.lock", "catalog.sqlite"


class Store:
    def __init__(self, folder: Path, database_url: str | None) -> None:
        self.folder, self._database_url = folder, database_url
        self.segments, self.models = folder / "segments", folder / "models"
        self.derived = folder
        """Where files that follow from the catalog go: beside it, wherever it is read from."""
        self._snapshot: Snapshot | None = None
        self._refreshing = threading.RLock()
        self._scratch = ExitStack()
        self._opened: object = None

    @classmethod
    def open(
        cls, folder: Path, database_url: str | None = None, model: Path | None = None
    ) -> "Store":
        """With a `model`, an index that does not exist is created. An older one is migrated."""
        folder = Path(os.path.abspath(folder))
        if not (folder / MARKER).exists():
            if model is None:
                raise TextualityError(f"No index at {folder}: run `textuality index SOURCE` first.")
            _mark(folder, model, database_url)
        store = cls(folder, database_url)
        store._connect(model)
        return store

    @property
    def is_writable(self) -> bool:
        return os.access(self.folder, os.W_OK)

    def _connect(self, model: Path | None = None) -> None:
        marker, self._opened = _read_marker(self.folder, self._database_url), None
        if self._database_url:
            self.engine = database.postgresql_engine(self._database_url)
        else:
            self.engine = database.sqlite_engine(self.folder / _CATALOG, writable=self.is_writable)
        try:
            self._prepare(marker, model)
        except BaseException:
            self.close()
            raise
        self._snapshot, self._opened = None, self._files_now()

    def _prepare(self, marker: dict[str, Any], model: Path | None) -> None:
        with self.engine.connect() as connection:
            revision = database.revision(connection)
            owner = revision and connection.scalar(sql.select(schema.head.c.identity))
        if revision is not None and revision > schema.REVISION:
            raise TextualityError(f"The index at {self.folder} needs a newer Textuality.")
        if revision is not None and owner != marker["identity"]:
            raise TextualityError(f"The catalog belongs to another index than {self.folder}.")
        if revision is None and any(self.segments.glob("*")):
            raise TextualityError(f"The catalog of the index at {self.folder} is missing or empty.")
        if revision is None and model is None:
            raise TextualityError(f"The index at {self.folder} is empty: run `textuality index`.")
        if revision == schema.REVISION:
            return
        if revision and not self.is_writable and not self._database_url:
            self._migrate_copy()
            return
        with self.writing():
            with self.engine.begin() as connection:
                if model and not database.revision(connection):
                    self.segments.mkdir(exist_ok=True)
                    database.create(connection)
                    head = marker["identity"], self.keep_model(model), 0, 1, 1
                    connection.execute(schema.head.insert().values(head))
                else:
                    self._migrate(connection)
            if marker["format"] < FORMAT:
                _write_marker(self.folder, marker | {"format": FORMAT})

    def _migrate(self, connection: sql.Connection) -> None:
        database.migrate(connection, self.models)
        postings.update(connection, self.derived)

    def _migrate_copy(self) -> None:
        """An older index on read-only media is searched through a temporary catalog."""
        self.engine.dispose()
        self.derived = Path(self._scratch.enter_context(tempfile.TemporaryDirectory()))
        readonly.copy(self.folder / _CATALOG, self.derived / _CATALOG)
        self.engine = database.sqlite_engine(self.derived / _CATALOG)
        with self.engine.begin() as connection:
            self._migrate(connection)

    def _files_now(self) -> object:
        """Returns what changes when another index takes this one's place."""
        try:
            marker = (self.folder / MARKER).stat()
            if self._database_url:
                return marker.st_ino, marker.st_ctime_ns
            catalog = (self.folder / _CATALOG).stat()
        except FileNotFoundError as error:
            raise NotReadyError(f"The index at {self.folder} is gone.") from error
        # SQLite cannot tell a reader without write access that another user has written.
        written = self.is_writable or (
            catalog.st_mtime_ns,
            readonly.address(self.folder / _CATALOG),
        )
        return marker.st_ino, marker.st_ctime_ns, catalog.st_ino, written

    def _follow_replacement(self) -> None:
        """Opens the folder anew if it holds another index now, so that no answer mixes two."""
        if self._files_now() != self._opened:
            with self._refreshing:
                if self._files_now() != self._opened:
                    self.close()
                    self._connect()

    def close(self) -> None:
        self.engine.dispose()
        self._scratch.close()
        self.derived = self.folder

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The system frees the lock however its holder ends."""
        if not self.is_writable:
            raise TextualityError(f"The index at {self.folder} is read-only.")
        if self._opened:
            self._follow_replacement()
        try:
            lock = filelock.FileLock(self.folder / _LOCK, thread_local=False).acquire(timeout=1)
        except filelock.Timeout as error:
            raise TextualityError(
                f"Another job is writing to the index at {self.folder}: wait until it ends."
            ) from error
        with lock:
            yield

    def keep(self, files: list[Path], name: str) -> str:
        """Copy a model's files into the index, under a name that follows from their content."""
        if not (target := self.models / name).exists():
            shutil.rmtree(draft := self.models / f"{name}{DRAFT_SUFFIX}", ignore_errors=True)
            draft.mkdir(parents=True)
            for path in files:
                write_whole(draft / path.name, path.read_bytes())
            draft.rename(target)
            sync_folder(self.models)
            sync_folder(self.folder)
        return name

    def model(self) -> str:
        with self.engine.connect() as connection:
            return str(connection.scalar(sql.select(schema.head.c.model)))

    def keep_model(self, model: Path) -> str:
        return self.keep(model_files(model), fingerprint(model))

    @contextmanager
    def reading(self) -> Iterator[tuple[sql.Connection, Snapshot]]:
        """The catalog and the segments as one commit left them, whatever a writer does since."""
        failed_at = None
        while True:
            self._follow_replacement()
            with self.engine.connect() as connection:
                generation, model = connection.execute(
                    sql.select(schema.head.c.generation, schema.head.c.model)
                ).one()
                try:
                    with self._refreshing:
                        if connection.engine is not self.engine:
                            continue
                        snapshot = self._current(connection, generation, model)
                except DamagedSegmentError:
                    # A merge may have deleted the file just now; then a newer commit exists.
                    if failed_at == generation:
                        raise
                    failed_at = generation
                    continue
                yield connection, snapshot
                return

    def _current(self, connection: sql.Connection, generation: int, model: str) -> Snapshot:
        last = self._snapshot
        if last and last.generation == generation:
            return last
        known = {m.segment.path.name: m.segment for m in (last.segments if last else [])}
        serving = schema.segments.select().where(schema.segments.c.model == model)
        segments = [
            Masked(known.get(name) or Segment(self.segments / name), mask)
            for name, mask, _ in connection.execute(serving)
        ]
        same = last and last.model == model
        word_table = last.word_table if last and same else WordTable.load(self.models / model)
        self._snapshot = Snapshot(
            generation, model, word_table, segments, self.derived, self.models
        )
        return self._snapshot

    def damaged(self) -> list[Path]:
        with self.engine.connect() as connection:
            suspects = [self.segments / name for name in self.verified(connection)[1]]
            suspects += postings.damaged(connection, self.derived)
        # A running job may have merged a segment away meanwhile.
        with self.engine.connect() as connection:
            named = set(connection.scalars(sql.select(schema.segments.c.name)))
            named.update(extent.name for extent in postings.extents(connection))
        return [path for path in suspects if path.name in named]

    def verified(self, connection: sql.Connection) -> tuple[dict[str, list[Masked]], list[str]]:
        """Returns, by model, the segments whose every byte is right; and the others' names."""
        whole: dict[str, list[Masked]] = {}
        damaged = []
        for name, mask, model in connection.execute(schema.segments.select()):
            try:
                # Opened twice, so that the checked pages do not stay in memory.
                _ = Segment(self.segments / name).lists
                whole.setdefault(model, []).append(Masked(Segment(self.segments / name), mask))
            except DamagedSegmentError:
                damaged.append(name)
        return whole, damaged


def _mark(folder: Path, model: Path, database_url: str | None) -> None:
    fingerprint(model)
    # The writer deletes what it does not know in its subfolders, so they must be its own.
    own = "segments", "models", postings.FOLDER, _CATALOG
    if taken := [name for name in own if (folder / name).exists()]:
        raise TextualityError(f"{folder} is not an index but holds {taken[0]}: name a new folder.")
    if database_url:
        engine = database.postgresql_engine(database_url)
        with engine.connect() as connection:
            in_use = database.revision(connection)
        engine.dispose()
        if in_use:
            raise TextualityError("That database is in use already: each index needs its own.")
    folder.mkdir(parents=True, exist_ok=True)
    catalog = "postgresql" if database_url else "sqlite"
    marker = {"format": FORMAT, "identity": uuid.uuid4().hex, "catalog": catalog}
    with filelock.FileLock(folder / _LOCK, timeout=10):
        if not (folder / MARKER).exists():
            _write_marker(folder, marker)


def _write_marker(folder: Path, marker: dict[str, Any]) -> None:
    write_whole(folder / MARKER, json.dumps(marker).encode() + b"\n")


def _read_marker(folder: Path, database_url: str | None) -> dict[str, Any]:
    try:
        marker = json.loads((folder / MARKER).read_bytes())
        if marker["format"] > FORMAT:
            raise TextualityError(f"The index at {folder} needs a newer Textuality.")
        external = marker["catalog"] == "postgresql"
    except (ValueError, KeyError, TypeError) as error:
        raise TextualityError(f"{folder / MARKER} is damaged, or not Textuality's.") from error
    if external != bool(database_url):
        kept, step = ("PostgreSQL", "set") if external else ("SQLite", "unset")
        raise TextualityError(f"The index at {folder} uses {kept}: {step} TEXTUALITY_DATABASE_URL.")
    return dict(marker)
