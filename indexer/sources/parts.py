"""The parts of a file: its pages or, in an archive or a Parquet file, its members and theirs."""

import hashlib
import os
import posixpath
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cachetools

from detector.common.errors import ImageError, TooLargeError
from detector.decoding.formats import HEAD_BYTES, MAX_BYTES, check_bytes, is_video
from indexer.sources import archives, locations, selection, spool
from indexer.sources.locations import archive_kind as archive_kind
from indexer.sources.selection import Selection, SkippedError

if TYPE_CHECKING:
    from indexer.sources.parquet import ParquetRows

MAX_MEMBERS = 5_000_000
DIGEST_BYTES = 16
_LONGEST_KEY = 1000

SkippedMember = tuple[str, str]
"""A member's name, and why it is skipped."""


class Part(NamedTuple):
    """A file, a member of one, or some pages of either."""

    location: str
    stamp: str = ""
    member: str = ""
    """Its name in an archive, or `column/row` in a Parquet file."""
    offset: int = 0
    """Where a tar member's bytes start, a zip member's place in its directory, or a row."""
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
    """The IIIF canvas that shows the image, with the `#xywh=` that it covers there."""
    digest: bytes = b""
    """Of the file's or member's bytes, once they have been read."""
    known: bool = False
    """Whether those bytes were processed before, under any name."""
    selection: Selection | None = None
    """Which of an archive's members count."""
    unsure: bool = False
    """Whether nothing says that it holds images, so that it is skipped if it does not."""
    streamed: bool = False
    """Whether the caller unpacks this archive, so that a worker need not list it."""
    data: bytes | os.PathLike[str] | Exception | None = None
    """Its bytes if they have been fetched, or why they cannot be. No worker sends this back."""

    def __repr__(self) -> str:
        return f"Part({self.uri!r}, page={self.page})"

    @property
    def uri(self) -> str:
        return uri(self.location, self.member)

    @property
    def is_archive(self) -> bool:
        """Whether it holds members that have yet to be unpacked."""
        return not self.member and self.data is None and bool(archive_kind(self.location))


def uri(location: str, member: str) -> str:
    """Returns the name that we print. A member's is the chained URL that `fsspec.open` takes."""
    return f"{archive_kind(location)}://{member}::{location}" if member else location


def from_uri(name: str | os.PathLike[str]) -> Part:
    """Returns the part that a path, a URL or any `uri` that we print names, with its key.

    Raises `OSError` or `ImageError` if there is no such file or member.
    """
    location, address = locations.resolve(name)
    return _located(Part(location, locations.stamp(location), address=address))


def sample_key(location: str, member: str) -> str | None:
    """Returns the key of a tar file's member, and None for anything else."""
    return member_key(member) if member and archive_kind(location) == "tar" else None


def member_key(member: str) -> str:
    """Returns WebDataset's key: a member's name up to the first dot of its last part."""
    dot = member.find(".", member.rfind("/") + 1)
    return member if dot < 0 else member[:dot]


def key_of(name: str, member: str, location: str) -> str:
    """Returns the key of the member that the `uri` in `name` stands for."""
    if archive_kind(location) == "parquet":
        return from_uri(name).key
    return sample_key(location, member) or ""


def canvas_fields(canvas: str) -> dict[str, Any]:
    """Returns those of a hit's `canvas` and `canvas_box` that a part's `canvas` gives."""
    if found := re.fullmatch(r"(.*)#xywh=((?:\d+,){3}\d+)", canvas, re.DOTALL):
        return {"canvas": found[1], "canvas_box": [*map(int, found[2].split(","))]}
    return {"canvas": canvas} if canvas else {}


def storable_key(key: object) -> str:
    """Returns a table's key as text that any database can store."""
    text = "" if key is None else str(key)[:_LONGEST_KEY]
    return text.replace("\0", "").encode(errors="replace").decode()


def is_sequential(part: Part) -> bool:
    """Whether an archive's members are cheap to read only in order, by a single reader."""
    if locations.split_member(part.location):
        return True
    if not (kind := archive_kind(part.location)):
        return False
    compressed = part.location.lower().endswith(locations.COMPRESSED_TARS)
    if kind == "parquet" or compressed or locations.is_web(part.location):
        return True
    try:
        return kind == "tar" and bool(archives.compression(part))
    except (OSError, ImageError):
        return False  # The worker that tries it will name the cause.


def unpack(file: Part, *, load: bool) -> Iterator[Part | SkippedMember]:
    """Yields an archive's images, with their `data` if `load`, and why each other member is none.

    A member that cannot be read has the error as its `data`. If the archive breaks off, the
    last part is the archive itself with that error.
    """
    listing = _rows if archive_kind(file.location) == "parquet" else _members
    inner = _whole(file)
    try:
        for count, item in enumerate(listing(file, inner, load), 1):
            if count > MAX_MEMBERS:
                raise TooLargeError(f"the archive has more than the limit of {MAX_MEMBERS:,} files")
            yield item
    except (OSError, ImageError) as error:
        yield inner._replace(data=error)


def _members(file: Part, inner: Part, load: bool) -> Iterator[Part | SkippedMember]:
    chosen = file.selection or Selection()
    for member in archives.members(file, links=True):
        data: bytes | os.PathLike[str] | Exception | None = None
        try:
            if reason := _member_reason(member, chosen):
                yield member.name[:600].replace("\0", "?"), reason
                continue
            data = member.held() if load else None
        except ImageError as error:
            # A tar file cannot be read on after damage, and a zip file can.
            if archive_kind(file.location) == "tar" and not isinstance(error, TooLargeError):
                raise
            data = error
        key = sample_key(file.location, member.name) or ""
        yield inner._replace(
            member=member.name, offset=member.offset, size=member.size, key=key, data=data
        )


def _member_reason(member: archives.Member, chosen: Selection) -> str:
    name = posixpath.basename(member.stored_name)
    if len(member.name.encode()) > locations.MAX_LOCATION_BYTES:
        return f"its name is longer than {locations.MAX_LOCATION_BYTES:,} bytes"
    if member.is_link:
        return "a link to another file"
    if (reason := chosen.path_reason(member.stored_name) or selection.by_name(name)) is None:
        return selection.by_content(member.head())
    return reason or ("an archive within an archive: unpack it" if archive_kind(name) else "")


def _rows(file: Part, inner: Part, load: bool) -> Iterator[Part | SkippedMember]:
    from indexer.sources.parquet import ParquetRows

    with archives.unpacking(), ParquetRows(file) as rows:
        if not (column := rows.image_column(file.selection.column if file.selection else "")):
            problem = "a table without image bytes: name it as a source to fetch its URLs"
            raise SkippedError(problem) if file.unsure else ImageError(problem)
        for other in rows.other_image_columns(column):
            yield f"{other}/*", "another column of images: choose it with --column"
        for row, key, value in rows.cells(column):
            part = inner._replace(member=f"{column}/{row}", offset=row, key=storable_key(key))
            if isinstance(value, bytes):
                yield part._replace(size=len(value), data=spool.held(value) if load else None)
            elif isinstance(value, str):
                problem = f"the row has a path and no bytes: index with --column {column}.path"
                yield part._replace(data=ImageError(problem))
            else:
                yield part._replace(data=value) if value else (part.member, "the row has no image")


def members(file: Part, alive: Callable[[], None]) -> tuple[list[Part], tuple[SkippedMember, ...]]:
    """Returns all that `unpack` yields, without bytes. `alive` is called now and then."""
    found, skipped = [], []
    for count, item in enumerate(unpack(file, load=False)):
        if count % 100 == 0:
            alive()
        if isinstance(item, Part):
            found.append(item)
        else:
            skipped.append(item)
    return found, tuple(skipped)


def content(part: Part) -> Path | bytes:
    """Returns what the decoder opens: a part's bytes, or the path of a local file."""
    if isinstance(part.data, Exception):
        raise part.data
    if part.data is not None:
        return part.data if isinstance(part.data, bytes) else Path(part.data)
    if not part.member and (path := locations.to_path(part.location)) is not None:
        return Path(path)
    with archives.unpacking():
        if (part := _located(part)).member:
            return _member(part)
        if locations.is_web(part.location):
            from indexer.sources import web

            return web.download(part.address or part.location)
        return _object(part)


def digest(data: Path | bytes) -> bytes:
    """Returns 16 bytes that are the same for the same content: the start of its SHA-256."""
    if isinstance(data, bytes):
        return hashlib.sha256(data).digest()[:DIGEST_BYTES]
    with data.open("rb", buffering=0) as file:
        if (size := os.fstat(file.fileno()).st_size) > MAX_BYTES:
            check_bytes(0 if is_video(file.read(HEAD_BYTES)) else size)
            file.seek(0)
        return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]


def stamped_size(part: Part) -> int:
    """Returns the size in bytes that listing gave for a file or member, or 0 if it gave none."""
    size = part.stamp.partition(":")[0]
    return part.size if part.member or not size.isdecimal() else int(size)


def _object(part: Part) -> bytes:
    address, size = part.address or part.location, stamped_size(part)
    with locations.store(address) as system:
        if part.unsure:
            head = system.cat_file(address, start=0, end=HEAD_BYTES) if size else b""
            if reason := selection.by_content(head):
                raise SkippedError(reason)
        check_bytes(size)
        return bytes(system.cat_file(address))


def check_stamp(file: Part) -> None:
    """An offset means nothing in another version of the archive."""
    if locations.stamp(file.location) != selection.unmarked(file.stamp):
        raise OSError("the archive has changed since it was listed: index it again")


def _whole(part: Part) -> Part:
    return Part(part.location, part.stamp, address=part.address)


@cachetools.cached(cachetools.LRUCache(4), lock=threading.Lock())
def _reader(file: Part) -> "archives.Tar | archives.Zip | ParquetRows":
    """Kept open, since a directory, a footer or a place in a compressed stream is dear to get."""
    check_stamp(file)
    source = locations.open_file(file.address or file.location)
    reader: archives.Tar | archives.Zip | ParquetRows
    try:
        if archive_kind(file.location) == "parquet":
            from indexer.sources import parquet

            reader = parquet.ParquetRows(file, source)
        else:
            reader = archives.open_archive(file.location, source)
    except BaseException:
        source.close()
        raise
    weakref.finalize(reader, source.close)
    return reader


def _member(part: Part) -> bytes:
    check_bytes(part.size)
    is_local = locations.to_path(part.location) is not None
    in_store = not is_local and archive_kind(part.location) == "tar" and not is_sequential(part)
    if is_local or in_store:
        check_stamp(part)
    if in_store:
        with locations.store(part.location) as system:
            end = part.offset + part.size
            return bytes(system.cat_file(part.location, start=part.offset, end=end))
    reader = _reader(_whole(part))
    if isinstance(reader, archives.Tar | archives.Zip):
        return reader.read(part.offset, part.size)
    return reader.read(part.member)


@cachetools.cached(cachetools.LRUCache(2**21, lambda names: len(names) + 1), lock=threading.Lock())
def _directory(file: Part) -> dict[str, tuple[int, int]]:
    """Returns each member's offset and size. A list of hits names many archives in turn."""
    directory = {}
    try:
        for member in archives.members(file):
            directory[member.name] = member.offset, member.size
    except ImageError:
        if not directory:
            raise
    return directory


def _located(part: Part) -> Part:
    """Returns a part whose location is a member's `uri` as that member. Others stay as they are."""
    if not (chained := locations.split_member(part.location)):
        return part
    member, location = chained
    if uri(location, member) != part.location:
        raise ImageError(f"{location} is no {part.location.partition(':')[0]} file")
    address = part.address.removeprefix(part.location.removesuffix(location))
    part = part._replace(location=location, address=address, member=member)
    if archive_kind(location) == "parquet":
        if not (row := member.rpartition("/")[2]).isdecimal():
            raise ImageError("a row is named as parquet://COLUMN/ROW::FILE")
        reader = _reader(_whole(part))
        assert not isinstance(reader, archives.Tar | archives.Zip)
        return part._replace(offset=int(row), key=storable_key(reader.key(int(row))))
    if not (place := _directory(_whole(part)).get(member)):
        raise ImageError("the archive has no such member")
    return part._replace(offset=place[0], size=place[1], key=sample_key(location, member) or "")
