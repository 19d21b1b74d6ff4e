"""Files that are in no archive, as a folder tree, each with its caption and metadata."""

import os
from collections.abc import Iterator
from pathlib import Path

from detector.common.errors import ImageError, cause
from detector.decoding.formats import is_image_name, media_type
from indexer.export.choice import ChosenFile
from indexer.export.masker import Masked
from indexer.export.naming import relative_name, sidecars
from indexer.export.task import Exported, ExportTask, failure
from indexer.sources import locations, parts, selection
from indexer.sources.parts import Part

_ADDED_SUFFIXES = ("", ".jpg", ".png", ".webp", ".gif")
_Loaded = tuple[Part, str, Path | bytes]


def write_loose(task: ExportTask, files: list[ChosenFile]) -> Exported:
    done = Exported()
    loaded = _loaded(task, files, done)
    results: Iterator[tuple[_Loaded, Masked | ImageError]] = (
        task.masker.map(loaded, lambda file: [file[2]])
        if task.masker
        else ((file, [None]) for file in loaded)
    )
    for (part, name, content), result in results:
        task.advance()
        if isinstance(result, ImageError):
            done.failures.append((part.location, cause(result)))
            continue
        try:
            # The image comes last, since it stands for the whole sample when the export resumes.
            _copy_sidecars(task, part)
            if encoded := result[0]:
                name, content = name + encoded.suffix, encoded.data
            if isinstance(content, Path):
                task.destination.copy(content, name)
            else:
                with task.destination.writing(name) as target:
                    target.write(content)
        except OSError as error:
            done.failures.append(failure(part, error))
            continue
        done.written += 1
        done.masked += encoded is not None
    return done


def _loaded(task: ExportTask, files: list[ChosenFile], done: Exported) -> Iterator[_Loaded]:
    """Yields the files that are yet to be written, and counts the others in `done`."""
    for part, *_ in files:
        name, is_web = task.name(part), locations.is_web(part.location)
        suffixes = _ADDED_SUFFIXES if is_web or task.masker else ("",)
        if any(task.destination.has(name + suffix) for suffix in suffixes):
            done.present += 1
            task.advance()
            continue
        try:
            content = _unchanged(part)
        except (OSError, ImageError) as error:
            done.failures.append(failure(part, error))
            task.advance()
            continue
        if is_web and isinstance(content, bytes) and not is_image_name(name):
            kind = (media_type(content) or "image/bin").rpartition("/")[2]
            name += "." + kind.replace("jpeg", "jpg")
        yield part, name, content


def _unchanged(part: Part) -> Path | bytes:
    """Returns a file's content, if it is still what the query judged."""
    content = parts.content(part)
    by_stamp = locations.to_path(part.location) is not None or not part.digest
    if by_stamp and locations.stamp(part.location) == selection.unmarked(part.stamp):
        return content
    if parts.digest(content) != part.digest:
        raise ImageError("the file has changed since it was indexed: index it again")
    return content


def _copy_sidecars(task: ExportTask, part: Part) -> None:
    if (path := locations.to_path(part.location)) is not None:
        for source in sidecars(path):
            if os.access(source, os.F_OK) and os.path.isfile(source):
                task.destination.copy(source, relative_name(locations.of_path(source), task.root))
