"""The members of zip and tar archives: all of them from front to back, or one by its offset."""

import functools
import itertools
import lzma
import struct
import tarfile
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, cast

from detector.common.errors import ImageError, TextualityError, cause
from detector.decoding.formats import HEAD_BYTES, check_bytes
from indexer.sources import locations
from indexer.sources.compression import Expanded, check_expansion, compression_of, size_of
from indexer.sources.spool import LARGEST_IN_MEMORY, Spool, held

if TYPE_CHECKING:
    from indexer.sources.parts import Part

_ZIP_UTF8, _ZIP_ENCRYPTED, _ZIP_UNICODE_PATH = 0x800, 0x1, 0x7075
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)


@contextmanager
def unpacking() -> Iterator[None]:
    """Turns bad bytes into an `ImageError`, and whatever else goes wrong into an `OSError`."""
    try:
        yield
    except (TextualityError, OSError, MemoryError):
        raise
    except (*_DAMAGE, NotImplementedError, UnicodeDecodeError) as error:
        raise ImageError(
            f"the archive is damaged or compressed in an unknown way: {error}"
        ) from error
    except Exception as error:
        raise OSError(cause(error)) from error


class Member:
    """A file in an archive. It can be read only until the next member is taken."""

    def __init__(
        self,
        name: str,
        offset: int,
        size: int,
        info: tarfile.TarInfo | zipfile.ZipInfo,
        read: Callable[[int, int], bytes],
    ) -> None:
        self.name, self.stored_name, self.size, self.info = name, name, size, info
        self.offset = offset
        """Where a tar member's bytes start, or a zip member's place in its directory."""
        self._read, self._head = read, b""

    @property
    def is_link(self) -> bool:
        return isinstance(self.info, tarfile.TarInfo) and not self.info.isfile()

    def head(self) -> bytes:
        """Returns as many of its first bytes as tell a format."""
        with unpacking():
            self._head = self._head or self._read(min(self.size, HEAD_BYTES), 0)
        return self._head

    def read(self) -> bytes:
        check_bytes(self.size)
        with unpacking():
            return self._head + self._read(self.size - len(self._head), len(self._head))

    def held(self) -> bytes | Spool:
        """Returns its bytes or, if it is large, a temporary file with them."""
        if self.size <= LARGEST_IN_MEMORY or isinstance(self.info, zipfile.ZipInfo):
            return held(self.read())
        check_bytes(self.size)
        starts = range(len(self._head), self.size, LARGEST_IN_MEMORY)
        blocks = (self._read(min(LARGEST_IN_MEMORY, self.size - at), at) for at in starts)
        with unpacking():
            return Spool(itertools.chain([self._head], blocks))


class Tar:
    """An open tar file, compressed or not."""

    def __init__(self, source: IO[bytes]) -> None:
        self._file, self._lock = Expanded(source), threading.Lock()

    def read(self, offset: int, size: int, start: int = 0) -> bytes:
        """Returns `size` bytes of the member at `offset`, from its byte `start` on."""
        with self._lock:
            self._file.seek(offset + start)
            if len(data := self._file.read(size)) < size:
                raise EOFError("it ends early")
            return data

    def members(self) -> Iterator[Member]:
        file = cast(IO[bytes], self._file)
        with tarfile.TarFile(fileobj=file, encoding="utf-8", errors="backslashreplace") as tar:
            while info := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                if info.isfile() or info.islnk() or info.issym():
                    read = functools.partial(self.read, info.offset_data)
                    yield Member(info.name, info.offset_data, info.size, info, read)
        # tarfile takes a cut or damaged header for the end.
        if self._file.last_read != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends without its end mark")
        while self._file.compression and self._file.read(2**20):
            pass  # The checksum comes last.


class Zip:
    """An open zip file."""

    def __init__(self, source: IO[bytes]) -> None:
        size, self._archive = size_of(source), zipfile.ZipFile(source)
        check_expansion(sum(info.file_size for info in self._archive.infolist()), size)

    def read(self, offset: int, size: int, start: int = 0) -> bytes:
        """Returns `size` bytes of the member at `offset`, from its byte `start` on."""
        if (info := self._archive.infolist()[offset]).flag_bits & _ZIP_ENCRYPTED:
            raise ImageError("the archive is protected by a password")
        with self._archive.open(info) as member:
            return member.read(start + size)[start:]

    def members(self) -> Iterator[Member]:
        for place, info in enumerate(self._archive.infolist()):
            if not info.is_dir():
                read = functools.partial(self.read, place)
                yield Member(_zip_name(info), place, info.file_size, info, read)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Returns a member's name, the same on every Python: only from 3.12 on is `extra` heeded."""
    name, extra = info.orig_filename.partition("\0")[0], info.extra
    if info.flag_bits & _ZIP_UTF8:
        return name
    stored = name.encode("cp437")
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _ZIP_UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(stored)):
            stored = field[5:].partition(b"\0")[0] or stored
    # macOS and Info-ZIP write UTF-8 without saying so.
    return stored.decode(errors="backslashreplace")


def open_archive(location: str, source: IO[bytes]) -> Tar | Zip:
    return Zip(source) if locations.archive_kind(location) == "zip" else Tar(source)


def members(file: "Part", *, links: bool = False) -> Iterator[Member]:
    """Yields every regular file of a tar or zip archive, reading it once from front to back.

    A name that comes again gets a number, as in `a.jpg;2`.
    """
    repeats: Counter[str] = Counter()
    with unpacking(), locations.open_file(file.address or file.location) as source:
        for member in open_archive(file.location, source).members():
            repeats[member.name] += 1
            if repeats[member.name] > 1:
                member.name += f";{repeats[member.name]}"
            if links or not member.is_link:
                yield member


def compression(file: "Part") -> str:
    """Returns "gz", "bz2" or "xz" if a tar file is compressed as a whole, and otherwise ""."""
    return _compression(file.address or file.location, file.stamp)


@functools.lru_cache(maxsize=1024)
def _compression(address: str, stamp: str) -> str:
    with unpacking(), locations.open_file(address) as source:
        return compression_of(source)
