"""The files below a folder or matching a glob, on a disk or in an object store."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from detector.common.errors import ImageError, cause
from detector.decoding.formats import is_image_name, missing_decoder
from indexer.sources import entries, locations, selection
from indexer.sources.entries import Entry, Found, Skipped, Unreadable
from indexer.sources.selection import Selection

_SORTED_AT_ONCE = 10_000


def folder(location: str, chosen: Selection) -> Iterator[Entry]:
    """Yields every file below a folder, in the same order each time."""
    if (path := locations.to_path(location)) is None:
        return _remote(location, chosen, bool)
    return _Walk(path, chosen, bool).entries(path)


def glob(location: str, chosen: Selection, *, judged: bool = True) -> Iterator[Entry]:
    """Yields the files that match a glob. Unless `judged`, they need not be images."""
    pattern = (path := locations.to_path(location)) or location
    base = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0] or "/"
    matches = selection.glob_pattern(pattern).match
    if path is None:
        return _remote(base, chosen, matches, judged)
    # By walking, since the standard `glob` hides unreadable folders and follows links in circles.
    depth = math.inf if "**" in path else len(Path(path).parts) - len(Path(base).parts)
    return _Walk(base, chosen, matches, judged).entries(base, depth)


class _Walk:
    def __init__(
        self, root: str, chosen: Selection, matches: Callable[[str], object], judged: bool = True
    ) -> None:
        self._roots, self._chosen = [Path(root)], chosen
        self._matches, self._judged = matches, judged

    def entries(self, path: str, depth: float = math.inf, reason: str = "") -> Iterator[Entry]:
        """Yields the files below a folder, all skipped if there is a `reason`."""
        try:
            for child in _sorted_children(path):
                if not _is_folder(child):
                    yield from self._file(child, reason)
                elif depth > 1:
                    yield from self._folder(child, depth - 1, reason)
        except OSError as error:
            location = locations.of_path(path)
            yield Skipped(location, reason) if reason else Unreadable(location, cause(error), True)

    def _folder(self, child: os.DirEntry[str], depth: float, reason: str) -> Iterator[Entry]:
        location, excluded = locations.of_path(child.path), self._chosen.exclusion(child.path)
        reason = excluded or reason or selection.folder_reason(child.name)
        if excluded or selection.is_history(child.name) or (reason and child.is_symlink()):
            yield Skipped(location, reason)
        elif child.is_symlink() and not self._enters(child.path):
            yield Skipped(location, "a link into or above a folder that is listed already")
        else:
            yield from self.entries(child.path, depth, reason)

    def _file(self, child: os.DirEntry[str], reason: str) -> Iterator[Entry]:
        path = child.path
        reason = reason or self._chosen.exclusion(path)
        if child.is_symlink() and not reason and not os.path.exists(path):
            # Unless its name is a file's, it may lead to a disk that is not mounted.
            if (by_name := selection.by_name(path)) is None:
                yield Unreadable(locations.of_path(path), "the link leads nowhere", True)
                return
            reason = by_name if self._judged else ""
        if not self._matches(path):
            return
        if reason:
            yield Skipped(locations.of_path(path), reason)
        elif not self._judged:
            yield Found(locations.of_path(path), "")
        else:
            yield _plain_image(child) or entries.local(path, self._chosen, unsure=True)

    def _enters(self, link: str) -> bool:
        """A link is followed unless it leads into or above what is being walked."""
        target = Path(link).resolve()
        if any(target.is_relative_to(root) or root.is_relative_to(target) for root in self._roots):
            return False
        self._roots.append(target)
        return True


def _plain_image(child: os.DirEntry[str]) -> Found | None:
    """Returns the entry of the usual file by a shorter way than `entries.local`, or else None."""
    try:
        if is_image_name(child.name) and not missing_decoder(child.name) and child.is_file():
            return Found(locations.of_path(child.path), locations.local_stamp(child.stat()))
    except OSError:
        pass
    return None


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:
        return False  # A link that cannot be followed, which is then reported as one.


def _sorted_children(path: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(path) as children:
        while batch := sorted(itertools.islice(children, _SORTED_AT_ONCE), key=lambda c: c.name):
            yield from batch


def _remote(
    base: str, chosen: Selection, matches: Callable[[str], object], judged: bool = True
) -> Iterator[Entry]:
    protocol = base.partition("://")[0]
    try:
        with locations.store(base) as system:
            for info in _objects(system, base):
                url = f"{protocol}://{info['name']}"
                # A console marks each folder with an empty object.
                if url.endswith("/") or not matches(url):
                    continue
                reason = chosen.path_reason(url, len(base))
                if reason := reason or (judged and selection.by_name(url)) or "":
                    yield Skipped(url, reason)
                else:
                    yield entries.found(url, locations.remote_stamp(info), chosen, unsure=True)
    except (OSError, ImageError) as error:
        yield Unreadable(base, cause(error), is_folder=True)


def _objects(system: Any, base: str) -> Iterator[dict[str, Any]]:
    if "s3" not in system.protocol:
        for _, _, files in system.walk(base, detail=True, on_error="raise"):
            yield from (files[name] for name in sorted(files))
        return
    # s3fs gathers a whole listing before it returns any of it.
    bucket, prefix, _ = system.split_path(base)
    request = {"Bucket": bucket, "Prefix": prefix and prefix + "/"}
    while True:
        page = system.call_s3("list_objects_v2", **request)
        for item in page.get("Contents", []):
            yield {"name": f"{bucket}/{item['Key']}", "size": item["Size"], "ETag": item["ETag"]}
        if not page["IsTruncated"]:
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
