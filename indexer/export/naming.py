"""Where in the export a file goes, and which files go with it."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable

import sqlalchemy as sql

from indexer.catalog.schema import files, sources
from indexer.sources import lists, locations

_SIDECARS = (".txt", ".caption", ".json", ".cls", ".xml", ".xmp")
_LONGEST_STEP = 200  # Bytes. File systems take 255.
_AUTHORITY = re.compile(r"[a-z][a-z0-9+]+://[^/]+/", re.IGNORECASE)
_UNSAFE = re.compile(r"[\0-\x1f\\]|^\.{,2}$")


def sidecars(name: str) -> list[str]:
    """Returns the names that an image's caption and metadata may have."""
    stems = dict.fromkeys((posixpath.splitext(name)[0], name))
    return [stem + suffix for stem in stems for suffix in _SIDECARS]


def common_root(names: Iterable[str]) -> str:
    """Returns the folder that some locations share, with its last slash, or else ""."""
    shared = os.path.commonprefix([_plain(name) for name in names])  # noqa: RUF071
    root = shared[: shared.rfind("/") + 1]
    return root if root.startswith("/") or _AUTHORITY.match(root) else ""


def index_root(connection: sql.Connection) -> str:
    """Returns the folder that an export stands for: the source's, or the one above all files.

    It does not depend on the query, so that all exports of an index name a file alike.
    """
    location, ends = files.c.location, []
    for scope in (sql.true(), location < "0", (location >= "file:") & (location < "file;")):
        for end in (sql.func.min, sql.func.max):
            ends.append(connection.scalar(sql.select(end(location)).where(scope)))
    root = common_root(filter(None, ends))
    for source in connection.scalars(sql.select(sources.c.location)):
        # A list's relative paths start from its folder.
        folder = posixpath.dirname(_plain(source)) if may_be_list(source) else _plain(source)
        if root.startswith(folder := folder.rstrip("/") + "/"):
            root = folder
    return root


def may_be_list(source: str) -> bool:
    return lists.is_list_name(source) or locations.archive_kind(source) == "parquet"


def relative_name(location: str, root: str) -> str:
    """Returns a location's path in the export. It never leads out of it, and is the file's own."""
    if chained := locations.split_member(location):
        return f"{relative_name(chained[1], root)}.members/{_safe(chained[0], location)}"
    plain = _plain(location)
    inside = root and plain.startswith(root)
    if locations.to_path(location) is not None:
        return plain.removeprefix(root) if inside else plain.lstrip("/")
    return _safe(plain.removeprefix(root) if inside else plain.partition("://")[2], location)


def is_inside(location: str, root: str) -> bool:
    return bool(root) and _plain(location).startswith(root)


def _plain(location: str) -> str:
    return locations.to_path(location) or location


def _safe(name: str, location: str) -> str:
    """Returns a name that others chose as a plain path. If it had to change, a hash is added."""
    path = re.split("[?#]", name, maxsplit=1)[0] if locations.is_web(location) else name
    steps = [_UNSAFE.sub("_", step) for step in path.split("/")]
    short = [step.encode()[-_LONGEST_STEP:].decode(errors="ignore") for step in steps[-16:]]
    if (safe := "/".join(short)) == name:
        return name
    stem, suffix = posixpath.splitext(safe)
    return f"{stem}-{hashlib.sha256(location.encode()).hexdigest()[:12]}{suffix}"
