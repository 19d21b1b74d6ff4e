"""A location is a local file's absolute path, or else a URL. Either is valid Unicode."""

import os
import re
import zlib
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote_to_bytes

from detector.common.errors import missing_extra

MAX_LOCATION_BYTES = 2600
"""PostgreSQL indexes no longer key."""
_CHECKED_BYTES = 2**26
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def of_path(path: str) -> str:
    """A name with bytes that are not UTF-8 becomes a percent-encoded `file://` URL."""
    return "file://" + quote(os.fsencode(path)) if _NOT_UTF8.search(path) else path


def to_path(location: str) -> str | None:
    if location.startswith("file://"):
        return os.fsdecode(unquote_to_bytes(location.removeprefix("file://")))
    return None if is_url(location) else location


def locate(name: str | os.PathLike[str]) -> str:
    """The location of what a user typed. A linked file keeps its own name."""
    if (text := to_path(os.fspath(name))) is None:
        return os.fspath(name).rstrip("/")
    path = Path(text).expanduser()
    return of_path(str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name))


def prefixes(folder: str) -> list[str]:
    """How the locations below a folder begin."""
    if (path := to_path(folder)) is None:
        return [folder + "/"]
    path = path.rstrip(os.sep) + os.sep
    return sorted({of_path(path), "file://" + quote(os.fsencode(path))})


def filesystem(url: str) -> Any:
    import fsspec

    protocol = url.partition("://")[0].lower()
    try:
        return fsspec.filesystem(protocol, use_listings_cache=False)
    except ImportError as error:
        if protocol == "s3":
            raise missing_extra("Reading from S3", "s3") from error
        raise


def open_file(location: str, *, seekable: bool = True) -> IO[bytes]:
    if (path := to_path(location)) is not None:
        return open(path, "rb")
    # Without a block size a web server is asked once, and need not know ranges.
    options = {"block_size": 0 if is_web(location) and not seekable else 2**20}
    file: IO[bytes] = filesystem(location).open(location, "rb", **options)
    return file


def local_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def remote_stamp(info: dict[str, Any]) -> str:
    version = next((info[key] for key in ("ETag", "etag", "mtime", "updated") if key in info), "")
    return f"{info['size']}:{version}"


def stamp(location: str) -> str:
    """What changes when the file does. Web servers are not asked, so their files never change."""
    if (path := to_path(location)) is not None:
        return local_stamp(os.stat(path))
    return "" if is_web(location) else remote_stamp(filesystem(location).info(location))


def exists(location: str) -> bool:
    try:
        stamp(location)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def checksum(location: str) -> int:
    """Tells apart local files of one size and time. A remote stamp has the store's own."""
    if (path := to_path(location)) is None:
        return 0
    value = 0
    with open(path, "rb", buffering=0) as file:
        while file.tell() < _CHECKED_BYTES and (block := file.read(2**16)):
            value = zlib.crc32(block, value)
    return value
