"""The parts of a file: its pages or, in a zip or tar archive, its members and their pages."""

import functools
import hashlib
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from detector.common.errors import ImageError, TooLargeError
from detector.decoding.formats import check_bytes, is_image_name
from indexer.sources import locations

MAX_MEMBERS = 5_000_000
DIGEST_BYTES = 16
NOT_AN_IMAGE = "not an image"
_ZIP_UTF8, _ZIP_ENCRYPTED = 0x800, 0x1


class Part(NamedTuple):
    location: str
    stamp: str = ""
    member: str = ""
    offset: int = 0
    """Where a tar member's bytes start, or a zip member's place in its directory."""
    size: int = 0
    page: int = 0
    """0 stands for every page."""
    span: int = 0
    """How many pages from `page` on, of which only the distinct ones count. 0: just that page."""
    address: str = ""
    """The URL to fetch, if it has secrets that `location` lacks. It is never shown."""
    key: str = ""
    """What joins an image to its row in a table or a list."""
    canvas: str = ""
    """The IIIF canvas that shows the image."""
    digest: bytes = b""
    """Of the file's or member's bytes, once they have been read."""
    known: bool = False
    """Whether those bytes were processed before, under any name."""

    @property
    def uri(self) -> str:
        return uri(self.location, self.member)


def archive_kind(location: str) -> str | None:
    name = location.partition("?")[0] if locations.is_web(location) else location
    kind = name[-4:].lower()
    sidecar = posixpath.basename(name).startswith("._")
    return kind[1:] if kind in (".zip", ".tar") and not sidecar else None


def uri(location: str, member: str) -> str:
    """A member has the chained URL that `fsspec.open` takes."""
    return f"{archive_kind(location)}://{member}::{location}" if member else location


def sample_key(location: str, member: str) -> str | None:
    """WebDataset's key: a tar member's name up to the first dot of its last part."""
    if not member or archive_kind(location) != "tar":
        return None
    folder, name = posixpath.split(member)
    return posixpath.join(folder, name.partition(".")[0])


@contextmanager
def _unpacking() -> Iterator[None]:
    """Bad bytes are an `ImageError`; whatever else a file system raises is an `OSError`."""
    try:
        yield
    except (ImageError, OSError, MemoryError):
        raise
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
    ) as error:
        raise ImageError(
            f"the archive is damaged or compressed in an unknown way: {error}"
        ) from error
    except Exception as error:
        raise OSError(str(error)) from error


class _OpenZip(zipfile.ZipFile):
    def __init__(self, location: str) -> None:
        self._source = locations.open_file(location)
        super().__init__(self._source)

    def __del__(self) -> None:
        if source := getattr(self, "_source", None):
            source.close()


@functools.lru_cache(maxsize=2)
def _zip(location: str, stamp: str) -> zipfile.ZipFile:
    """Kept open, since reading its directory costs far more than reading one member."""
    return _OpenZip(location)


def _zip_members(file: Part) -> Iterator[tuple[str, int, int]]:
    for place, info in enumerate(_zip(file.location, file.stamp).infolist()):
        name = info.filename
        if not info.flag_bits & _ZIP_UTF8:
            # macOS and Info-ZIP write UTF-8 without saying so.
            name = name.encode("cp437").decode(errors="backslashreplace")
        if not info.is_dir():
            yield name, place, info.file_size


def _tar_members(file: Part) -> Iterator[tuple[str, int, int]]:
    with (
        locations.open_file(file.location) as source,
        tarfile.open(fileobj=source, mode="r:", encoding="utf-8", errors="backslashreplace") as tar,
    ):
        yield from ((info.name, info.offset_data, info.size) for info in tar if info.isfile())
        # tarfile takes a cut or damaged header for the end.
        source.seek(tar.offset)
        if source.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends without its end mark")


def members(
    file: Part, alive: Callable[[], None]
) -> tuple[list[Part], tuple[tuple[str, str], ...]]:
    """An archive's images, and why each other file is none. Of two namesakes, the last."""
    found, skipped = {}, {}
    listing = _zip_members if archive_kind(file.location) == "zip" else _tar_members
    with _unpacking():
        for count, (name, offset, size) in enumerate(listing(file), 1):
            if count % 100 == 0:
                alive()
            if count > MAX_MEMBERS:
                raise TooLargeError(f"the archive has more than the limit of {MAX_MEMBERS:,} files")
            if (
                is_image_name(posixpath.basename(name))
                and len(name.encode()) <= locations.MAX_LOCATION_BYTES
            ):
                found[name] = file._replace(member=name, offset=offset, size=size)
            else:
                skipped[name[:1000]] = NOT_AN_IMAGE
    return list(found.values()), tuple(skipped.items())


def _download(file: IO[bytes]) -> bytes:
    check_bytes(getattr(file, "size", None) or 0)
    data = bytearray()
    while block := file.read(2**24):
        data += block
        check_bytes(len(data))
    return bytes(data)


def content(part: Part) -> Path | bytes:
    """What the reader opens. A local file stays on its disk."""
    if not part.member and (path := locations.to_path(part.location)) is not None:
        return Path(path)
    check_bytes(part.size)
    with _unpacking():
        if part.member:
            return _member(part)
        with locations.open_file(part.address or part.location, seekable=False) as file:
            return _download(file)


def digest(data: Path | bytes) -> bytes:
    """Returns 16 bytes that are the same for the same content: the start of its SHA-256."""
    if isinstance(data, bytes):
        return hashlib.sha256(data).digest()[:DIGEST_BYTES]
    check_bytes(data.stat().st_size)
    with data.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]


def _member(part: Part) -> bytes:
    # An offset means nothing in another version of the archive.
    if locations.stamp(part.location) != part.stamp:
        raise OSError("the archive has changed since it was listed: index it again")
    if archive_kind(part.location) == "zip":
        archive = _zip(part.location, part.stamp)
        if (info := archive.infolist()[part.offset]).flag_bits & _ZIP_ENCRYPTED:
            raise ImageError("the archive is protected by a password")
        with archive.open(info) as member:
            return member.read(part.size + 1)
    if locations.to_path(part.location) is None:
        system = locations.filesystem(part.location)
        return bytes(system.cat_file(part.location, start=part.offset, end=part.offset + part.size))
    with locations.open_file(part.location) as file:
        file.seek(part.offset)
        return file.read(part.size)
