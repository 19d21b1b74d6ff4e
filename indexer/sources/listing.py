"""A source as a stream of its files, in the same order each time and in constant memory."""

import glob
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import braceexpand

from detector.common.errors import ImageError, TextualityError, cause
from detector.decoding.formats import HEAD_BYTES
from indexer.sources import entries, iiif, lists, locations, parts, selection, walking
from indexer.sources.entries import Entry as Entry
from indexer.sources.entries import Found as Found
from indexer.sources.entries import Skipped as Skipped
from indexer.sources.entries import Unreadable as Unreadable
from indexer.sources.selection import Selection

MAX_BRACE_NAMES = 1_000_000
_RANGE = re.compile(r"\{(\d+)\.\.(\d+)(?:\.\.\d+)?\}")
_BRACES = re.compile(r"\{[^{}]*(,|\.\.)[^{}]*\}")


@dataclass(frozen=True)
class Source:
    location: str
    kind: str
    """folder, glob, braces, file, list, manifest, or lists: a glob of lists or manifests."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What `named` needs beside the location to give this source again. The index keeps it."""

    @classmethod
    def named(cls, name: str | os.PathLike[str], **options: Any) -> "Source":
        """Returns the source that a user typed. Raises if it is missing or cannot be listed.

        The options are `exclude` and `column`.
        """
        location, address = locations.resolve(name)
        options = {option: value for option, value in options.items() if option != "address"}
        options |= {"address": address} if address else {}
        chosen = _selection(options)
        chosen.check()
        try:
            source = cls(location, _kind(location, address, chosen), options)
            source._check()
        except FileNotFoundError as error:
            raise TextualityError(f"No such file or folder: {location}") from error
        except (OSError, ImageError, ValueError) as error:
            raise TextualityError(f"Cannot read {location}: {cause(error)}") from error
        return source

    def _check(self) -> None:
        """Shows a bad header or a pattern that matches nothing, before anything is created."""
        if self.kind in ("folder", "file"):
            return
        first = next(self.entries(), None)
        if self.kind == "braces" and not isinstance(first, Found):
            # A missing first shard is one failure, unless all are missing.
            if all(isinstance(entry, Unreadable) for entry in self.entries()) and first:
                raise OSError(f"{first.location}: {first[1]}")
        elif self.kind == "glob" and not any(
            not isinstance(entry, Unreadable) for entry in self.entries()
        ):
            raise (
                FileNotFoundError if not first or first[1] == "no such file" else OSError(first[1])
            )
        elif isinstance(first, Unreadable) and first.location == self.location:
            is_whole = self.location in first.error
            raise TextualityError(first.error) if is_whole else OSError(first.error)

    def entries(self) -> Iterator[Entry]:
        """Yields an entry for every file. It raises nothing: what cannot be read is an entry."""
        address = self.options.get("address", "")
        return _entries(self.kind, self.location, address, _selection(self.options))

    def named_files(self) -> list[tuple[str, str]]:
        """Returns the location and address of a list, or of each that a pattern stands for."""
        address = self.options.get("address", "")
        if self.kind == "lists":
            found = walking.glob(self.location, _selection(self.options), judged=False)
            return [(entry.location, "") for entry in found if isinstance(entry, Found)]
        if self.kind == "braces":
            return list(map(locations.resolve, _expanded(address or self.location)))
        return [(self.location, address)]


def _selection(options: Mapping[str, Any]) -> Selection:
    return Selection(options.get("column") or "", tuple(options.get("exclude") or ()))


def _entries(kind: str, location: str, address: str, chosen: Selection) -> Iterator[Entry]:
    if kind == "file":
        yield entries.named(location, address, chosen)
    elif kind == "folder":
        yield from walking.folder(location, chosen)
    elif kind == "glob":
        yield from walking.glob(location, chosen)
    elif kind == "list":
        yield from lists.listed(location, address, chosen)
    elif kind == "manifest":
        yield from iiif.canvases(location, address, chosen)
    elif kind == "lists":
        for entry in walking.glob(location, chosen, judged=False):
            yield from _one(entry.location, chosen) if isinstance(entry, Found) else [entry]
    else:
        for name in _expanded(address or location):
            yield from _one(name, chosen)


def _one(name: str, chosen: Selection) -> Iterator[Entry]:
    """Yields the entries of one of the names that a pattern stands for."""
    location, address = locations.resolve(name)
    if reason := chosen.exclusion(locations.to_path(location) or location):
        return iter([Skipped(location, reason)])
    try:
        # A shard's name says enough, which spares a request for each.
        is_plain = selection.by_name(location) == "" and not glob.has_magic(location)
        is_plain = is_plain and locations.archive_kind(location) != "parquet"
        kind = "file" if is_plain else _kind(location, address, chosen, braces=False)
    except (OSError, ImageError) as error:
        return iter([Unreadable(location, cause(error), is_folder=True)])
    return _entries(kind, location, address, chosen)


def _expanded(pattern: str) -> Iterator[str]:
    """Yields the names of a brace pattern. Of a web URL, only the path is one."""
    path, mark, query = pattern.partition("?") if locations.is_web(pattern) else (pattern, "", "")
    return (name + mark + query for name in braceexpand.braceexpand(path, escape=False))


def _has_braces(location: str) -> bool:
    if locations.is_web(location):
        location = location.partition("?")[0]
    count = math.prod(abs(int(last) - int(first)) + 1 for first, last in _RANGE.findall(location))
    if count > MAX_BRACE_NAMES:
        raise ImageError(f"the pattern stands for more than {MAX_BRACE_NAMES:,} names")
    return bool(_BRACES.search(location))


def _kind(location: str, address: str, chosen: Selection, *, braces: bool = True) -> str:
    if locations.split_member(location):
        parts.from_uri(address or location)
        return "file"
    path = locations.to_path(location)
    if braces and not (path and os.path.lexists(path)) and _has_braces(location):
        return "braces"
    if path is not None:
        is_folder, is_file = os.path.isdir(path), os.path.isfile(path)
    elif locations.is_web(location):
        is_folder, is_file = False, True
    else:
        with locations.store(location) as system:
            is_pattern = glob.has_magic(location)
            is_file = system.isfile(location) if is_pattern else _is_object(system, location)
            is_folder = not is_file and not is_pattern
    if is_folder:
        return "folder"
    if is_file:
        return _file_kind(location, address, chosen)
    if not glob.has_magic(location):
        raise FileNotFoundError
    if lists.is_list_name(location) or iiif.is_manifest_name(location) or _is_parquet(location):
        files = walking.glob(location, chosen, judged=False)
        first = next((entry.location for entry in files if isinstance(entry, Found)), None)
        return "lists" if first and _holds_names(first, chosen) else "glob"
    return "glob"


def _is_object(system: Any, location: str) -> bool:
    return bool(system.info(location)["type"] == "file")


def _is_parquet(location: str) -> bool:
    return locations.archive_kind(location) == "parquet"


def _holds_names(location: str, chosen: Selection) -> bool:
    try:
        return _file_kind(location, "", chosen) != "file"
    except ImageError:
        return True  # As one of several lists, each file is judged by itself.


def _file_kind(location: str, address: str, chosen: Selection) -> str:
    if lists.is_list_name(location):
        return "list"
    if iiif.is_manifest_name(location):
        return "manifest"
    if _is_parquet(location):
        from indexer.sources.parquet import ParquetRows

        with ParquetRows(parts.Part(location, address=address)) as table:
            if table.image_column(chosen.column):
                return "file"
            table.name_column(chosen.column)
            return "list"
    if (reason := selection.by_name(location)) == selection.OTHER_ARCHIVE:
        raise ImageError(reason)
    if reason is None and locations.is_web(location):
        # A manifest's URL may end in anything.
        with locations.open_file(address or location) as file:
            if file.read(HEAD_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
                return "manifest"
    return "file"
