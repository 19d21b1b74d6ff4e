"""Which lists an export rewrites: the sources that are lists, and the folders' `metadata` files."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from detector.common.errors import TextualityError
from indexer.export import naming
from indexer.export.choice import ChosenFile
from indexer.export.lists import LocationSet, write_list
from indexer.export.task import Exported, ExportTask, Work, failure
from indexer.job.registry import restored
from indexer.sources import locations
from indexer.sources.parts import Part

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
"""Where Hugging Face's image folders keep their captions."""


class SourceLists:
    """Is told of every chosen file outside archives, and then gives the work that is left."""

    def __init__(self, task: ExportTask, sources: dict[int, tuple[str, str]]) -> None:
        """`sources` has the location and the stored options of each source's id."""
        self._task, self._chosen = task, LocationSet()
        self._sources = {key: row for key, row in sources.items() if naming.may_be_list(row[0])}
        self._met: set[int] = set()
        self._folders: set[str] = set()

    def add(self, file: ChosenFile) -> bool:
        """Notes a chosen file, and returns whether it came from a list."""
        self._chosen.add(file.part.location)
        if is_listed := file.source_id in self._sources:
            self._met.add(file.source_id)
        elif path := locations.to_path(file.part.location):
            self._folders.add(os.path.dirname(path))
        return is_listed

    def work(self) -> Iterator[Work]:
        self._chosen.close()
        found: list[tuple[Part, str]] = []
        for location, options in (self._sources[key] for key in sorted(self._met)):
            try:
                source = restored(location, options)
            except TextualityError as error:
                yield functools.partial(Exported, failures=[(location, str(error))])
                continue
            column = source.options.get("column") or ""
            found += [(Part(name, address=url), column) for name, url in source.named_files()]
        root, names = self._task.root, [file.location for file, _ in found]
        if not all(naming.is_inside(name, root) for name in names):
            root = naming.common_root(names)
        for file, column in found:
            yield functools.partial(self._write, file, column, root)
        for location in sorted(self._metadata() - set(names)):
            yield functools.partial(self._write_metadata, Part(location))

    def _metadata(self) -> set[str]:
        above = {parent for folder in self._folders for parent in Path(folder, "_").parents}
        paths = (str(folder / name) for folder in above for name in _METADATA)
        inside = (path for path in paths if naming.is_inside(path, self._task.root))
        return set(map(locations.of_path, filter(os.path.isfile, inside)))

    def _write_metadata(self, file: Part) -> Exported:
        """A file of that name may be anything, so its fault is none of the export's."""
        for location, reason in self._write(file, "", self._task.root).failures:
            self._task.progress.warn(f"{location} is left out: {reason}")
        return Exported()

    def _write(self, file: Part, column: str, root: str) -> Exported:
        if self._task.destination.has(name := naming.relative_name(file.location, root)):
            return Exported()
        try:
            with self._task.destination.writing(name) as target:
                write_list(file, column, self._chosen, target)
        except (OSError, EOFError, TextualityError) as error:
            return Exported(failures=[failure(file, error)])
        return Exported()
