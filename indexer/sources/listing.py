"""A source as a stream of its files, in the same order each time and in constant memory."""

import glob
import itertools
import math
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from detector.common.errors import TextualityError, cause
from detector.decoding.formats import is_image_name
from indexer.sources import lists, locations
from indexer.sources.parts import NOT_AN_IMAGE, Part, archive_kind

_SORTED_AT_ONCE = 10_000


class Found(NamedTuple):
    location: str
    stamp: str
    address: str = ""
    key: str = ""
    canvas: str = ""

    def part(self) -> Part:
        return Part(**self._asdict())


class Skipped(NamedTuple):
    location: str
    reason: str = NOT_AN_IMAGE


class Unreadable(NamedTuple):
    """What was indexed at or below this location must be kept."""

    location: str
    error: str
    is_folder: bool = False


Entry = Found | Skipped | Unreadable


@dataclass(frozen=True)
class Source:
    location: str
    kind: str
    """folder, glob, list or file."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """What `named` needs beside the location to give this source again. The index keeps it."""

    @classmethod
    def named(cls, name: str | os.PathLike[str], **options: Any) -> "Source":
        """Raises if there is nothing by that name."""
        location = locations.locate(name)
        try:
            source = cls(location, _kind(location), options)
            # Reading a list's first entry shows a bad header before anything is created.
            if source.kind == "list":
                next(source.entries(), None)
            if source.kind == "glob" and not any(isinstance(e, Found) for e in source.entries()):
                raise FileNotFoundError
        except FileNotFoundError as error:
            raise TextualityError(f"No such file or folder: {location}") from error
        except TextualityError:
            raise
        except Exception as error:
            raise TextualityError(f"Cannot read {location}: {cause(error)}") from error
        return source

    def entries(self) -> Iterator[Entry]:
        path = locations.to_path(self.location)
        if self.kind == "list":
            return map(_entry, lists.listed(self.location))
        if self.kind == "file":
            return iter([_entry(self.location, named=True)])
        if path is None:
            return _remote(self.location, self.kind)
        return _walk(path, [Path(path)]) if self.kind == "folder" else _glob(path)


def _kind(location: str) -> str:
    path, name = locations.to_path(location), location.lower()
    if path is not None:
        is_folder, is_file = os.path.isdir(path), os.path.isfile(path)
    elif locations.is_web(location):
        is_folder, is_file = False, True
    else:
        system = locations.filesystem(location)
        is_file = system.isfile(location)
        is_folder = not is_file and not glob.has_magic(location) and bool(system.info(location))
    if is_file and name.endswith((".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".tar.zst")):
        raise TextualityError(f"{location} is compressed as a whole: unpack it to a plain .tar.")
    if is_file:
        return "list" if name.endswith(lists.SUFFIXES) else "file"
    if not is_folder and not glob.has_magic(location):
        raise FileNotFoundError
    return "folder" if is_folder else "glob"


def _is_wanted(name: str) -> bool:
    return is_image_name(name) or bool(archive_kind(name))


def _entry(location: str, *, named: bool = False) -> Entry:
    if not (named or locations.is_web(location) or _is_wanted(os.path.basename(location))):
        return Skipped(location)
    try:
        return Found(location, locations.stamp(location))
    except OSError as error:
        return Unreadable(location, cause(error))


def _sorted_children(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as children:
        while batch := sorted(itertools.islice(children, _SORTED_AT_ONCE), key=lambda c: c.name):
            yield from batch


def _walk(folder: str, roots: list[Path], depth: float = math.inf) -> Iterator[Entry]:
    try:
        for child in _sorted_children(folder):
            location = locations.of_path(child.path)
            try:
                if child.is_dir():
                    if depth > 1 and (not child.is_symlink() or _enters(child.path, roots)):
                        yield from _walk(child.path, roots, depth - 1)
                elif child.is_file() and _is_wanted(child.name):
                    yield Found(location, locations.local_stamp(child.stat()))
                elif child.is_symlink() and not os.path.exists(child.path):
                    # It may lead to a disk that is not mounted.
                    yield Unreadable(location, "the link leads nowhere", not _is_wanted(child.name))
                else:
                    yield Skipped(location)
            except OSError as error:
                yield Unreadable(location, cause(error), not _is_wanted(child.name))
    except OSError as error:
        yield Unreadable(locations.of_path(folder), cause(error), is_folder=True)


def _enters(link: str, roots: list[Path]) -> bool:
    """A link is followed unless it leads into or above what is being walked."""
    target = Path(link).resolve()
    if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
        return False
    roots.append(target)
    return True


def _pattern(source: str) -> tuple[str, re.Pattern[str]]:
    """The folder before a glob's first wildcard, and the glob as a regular expression."""
    from fsspec.utils import glob_translate

    return re.split(r"[*?\[]", source)[0].rpartition("/")[0] or "/", re.compile(
        glob_translate(source)
    )


def _glob(source: str) -> Iterator[Entry]:
    """By walking, since `glob` hides unreadable folders and follows links in circles."""
    base, pattern = _pattern(source)
    depth = math.inf if "**" in source else len(Path(source).parts) - len(Path(base).parts)
    for entry in _walk(base, [Path(base)], depth):
        hides_files = isinstance(entry, Unreadable) and entry.is_folder
        if hides_files or pattern.match(locations.to_path(entry.location) or ""):
            yield entry


def _remote(source: str, kind: str) -> Iterator[Entry]:
    base, pattern = _pattern(source) if kind == "glob" else (source, re.compile(""))
    try:
        for info in _objects(locations.filesystem(base), base):
            if pattern.match(url := f"{source.partition('://')[0]}://{info['name']}"):
                wanted = _is_wanted(posixpath.basename(url))
                yield Found(url, locations.remote_stamp(info)) if wanted else Skipped(url)
    except Exception as error:
        yield Unreadable(base, cause(error), is_folder=True)


def _objects(system: Any, folder: str) -> Iterator[dict[str, Any]]:
    if "s3" not in system.protocol:
        for _, _, files in system.walk(folder, detail=True, on_error="raise"):
            yield from (files[name] for name in sorted(files))
        return
    # s3fs gathers a whole listing before it returns any of it.
    bucket, prefix, _ = system.split_path(folder)
    request = {"Bucket": bucket, "Prefix": prefix and prefix + "/"}
    while True:
        page = system.call_s3("list_objects_v2", **request)
        for item in page.get("Contents", []):
            yield {"name": f"{bucket}/{item['Key']}", "size": item["Size"], "ETag": item["ETag"]}
        if not page["IsTruncated"]:
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
