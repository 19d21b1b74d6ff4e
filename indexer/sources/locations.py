"""A location is a local file's absolute path, or else a URL without secrets. It is valid Unicode.

An address is the URL as it was typed. It serves to fetch the file, and is never shown.
"""

import io
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote_to_bytes

from detector.common.errors import ImageError, TextualityError, cause, missing_extra
from detector.common.urls import public

MAX_LOCATION_BYTES = 2600
"""PostgreSQL indexes no longer key."""
COMPRESSED_TARS = (".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2", ".tbz2")
_ARCHIVES = {"tar": (".tar", *COMPRESSED_TARS), "zip": (".zip", ".cbz"), "parquet": (".parquet",)}
_SUFFIXES = tuple(suffix for suffixes in _ARCHIVES.values() for suffix in suffixes)
_CHECKED_BYTES, _OUTAGE_SECONDS = 2**26, 15
_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_CHAINED = re.compile(r"(?:tar|zip|parquet)://(.+?)::((?:/|[A-Za-z][\w+]+://).*|[^:]+)", re.DOTALL)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_outages: dict[str, tuple[float, str]] = {}


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def is_web(location: str) -> bool:
    return location[:8].lower().startswith(("http://", "https://"))


def of_path(path: str) -> str:
    """Returns a path's location. With bytes that are not UTF-8, that is a `file://` URL."""
    is_text = path.isascii() or not _NOT_UTF8.search(path)
    return path if is_text else "file://" + quote(os.fsencode(path))


def to_path(location: str) -> str | None:
    """Returns the local path at a location, or None for any other URL."""
    if location.startswith("file://"):
        return os.fsdecode(unquote_to_bytes(location.removeprefix("file://")))
    return None if is_url(location) else location


def file_name(location: str) -> str:
    """Returns the last step of a location's path, without a web URL's query."""
    path = re.split("[?#]", location, maxsplit=1)[0] if is_web(location) else location
    return path.rpartition("/")[2]


def archive_kind(location: str) -> str | None:
    """Returns "tar", "zip" or "parquet" if the name is that of a file that holds many images."""
    name = file_name(location).lower()
    if not name.endswith(_SUFFIXES) or name.startswith("._") or split_member(location):
        return None
    return next((kind for kind, suffixes in _ARCHIVES.items() if name.endswith(suffixes)), None)


def split_member(uri: str) -> tuple[str, str] | None:
    """Returns the member and the archive of `tar://member::archive`, or None for other names."""
    return (found[1], found[2]) if (found := _CHAINED.fullmatch(uri)) else None


def expand_user(path: str) -> str:
    """Returns `path` with `~` replaced, unless a file has that very name."""
    return os.path.expanduser(path) if path[:1] == "~" and not os.path.lexists(path) else path


def resolve(name: str | os.PathLike[str]) -> tuple[str, str]:
    """Returns the location of what a user typed, and its address if that differs, or else "".

    A linked file keeps its own name.
    """
    text = os.fspath(name)
    if chained := split_member(text):
        start = text.removesuffix(chained[1])
        location, address = resolve(chained[1])
        return start + location, address and start + address
    if (local := to_path(text)) is not None:
        # A URL whose start is mistyped looks like a path, and may have secrets too.
        is_mistyped = "=" in local.partition("?")[2] and not os.path.lexists(local)
        path = Path(expand_user(public(local) if is_mistyped else local))
        real = Path(os.path.realpath(path if os.path.isdir(path) else path.parent))
        return of_path(str(real if os.path.isdir(path) else real / path.name)), ""
    text = _NOT_UTF8.sub(lambda byte: quote(os.fsencode(byte[0])), text)
    text = text if is_web(text) else text.rstrip("/")
    location = public(text)
    return location, "" if location == text else text


def locate(name: str | os.PathLike[str]) -> str:
    """Returns the location of what a user typed."""
    return resolve(name)[0]


def prefixes(folder: str) -> list[str]:
    """Returns how the locations below a folder begin."""
    if (path := to_path(folder)) is None:
        return [folder.removesuffix("/") + "/"]
    path = path.rstrip(os.sep) + os.sep
    return sorted({of_path(path), "file://" + quote(os.fsencode(path))})


def filesystem(url: str) -> Any:
    """Returns the fsspec file system of an object store's URL."""
    import fsspec

    # fsspec's other protocols need a host or a login as options, which a bare URL does not give.
    if (protocol := url.partition("://")[0].lower()) in ("ftp", "ftps", "sftp", "ssh", "smb"):
        raise ImageError(f"{protocol}:// is not supported: mount or download the files")
    options: dict[str, Any] = {"use_listings_cache": False}
    if protocol == "s3":
        # s3fs retries each of botocore's rounds of retries, which takes minutes in an outage.
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"retries": {"total_max_attempts": 2}} | own
    try:
        return fsspec.filesystem(protocol, **options)
    except ImportError as error:
        reason = missing_extra("Reading from S3", "s3") if protocol == "s3" else error
        raise OSError(str(reason)) from error
    except (ValueError, TypeError) as error:
        raise ImageError(f"{protocol}:// is not a supported protocol") from error


@contextmanager
def store(url: str) -> Iterator[Any]:
    """Yields an object store's file system, and turns whatever it raises into an `OSError`.

    For some seconds after a bucket could not be reached, it fails at once.
    """
    bucket = "/".join(url.split("/", 3)[:3])
    until, reason = _outages.get(bucket, (0, ""))
    if time.monotonic() < until:
        raise OSError(reason)
    system = filesystem(url)
    try:
        yield system
    except (TextualityError, MemoryError):
        raise
    except Exception as error:
        # By name, since each store's library has classes of its own.
        if "Connect" in type(error).__name__ and "Closed" not in type(error).__name__:
            reason = f"cannot connect to the store of {public(bucket)}"
            _outages[bucket] = time.monotonic() + _OUTAGE_SECONDS, reason
            raise OSError(reason) from error
        if isinstance(error, OSError) and (error.errno or isinstance(error, FileNotFoundError)):
            raise
        raise OSError(cause(error)) from error


def open_file(address: str, *, whole: bool = False) -> IO[bytes]:
    """Returns a seekable binary file for a location or an address.

    If it will be read `whole`, a web server may send it compressed.
    """
    if (path := to_path(address)) is not None:
        return open(path, "rb")
    if is_web(address):
        from indexer.sources import web

        if whole:
            return io.BytesIO(web.download(address))
        return io.BufferedReader(web.WebFile(address), 2**18)
    with store(address) as system:
        file: IO[bytes] = system.open(address, "rb", block_size=2**22)
        return file


def local_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def remote_stamp(info: dict[str, Any]) -> str:
    version = next((info[key] for key in ("ETag", "etag", "mtime", "updated") if key in info), "")
    return f"{info['size']}:{version}"


def stamp(location: str) -> str:
    """Returns what changes when the file does. Web servers are not asked: theirs is ""."""
    if chained := split_member(location):
        return stamp(chained[1])
    if (path := to_path(location)) is not None:
        return local_stamp(os.stat(path))
    if is_web(location):
        return ""
    with store(location) as system:
        return remote_stamp(system.info(location))


def exists(location: str) -> bool:
    try:
        stamp(location)
    except (FileNotFoundError, NotADirectoryError, ImageError):
        return False
    return True


def checksum(location: str) -> int:
    """Returns a CRC that tells apart local files of one size and time, or 0 for a remote file."""
    if (path := to_path(location)) is None:
        return 0
    value = 0
    with open(path, "rb", buffering=0) as file:
        while file.tell() < _CHECKED_BYTES and (block := file.read(2**16)):
            value = zlib.crc32(block, value)
    return value
