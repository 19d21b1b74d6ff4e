"""What a listing says of each file: found, skipped or unreadable."""

import os
from typing import NamedTuple

from detector.common.errors import ImageError, cause
from detector.decoding.formats import HEAD_BYTES, is_image_name
from indexer.sources import locations, parts, selection
from indexer.sources.parts import Part
from indexer.sources.selection import NOT_AN_IMAGE, Selection


class Found(NamedTuple):
    """A file to look at. Its fields are those of `Part`."""

    location: str
    stamp: str
    address: str = ""
    key: str = ""
    canvas: str = ""
    selection: Selection | None = None
    unsure: bool = False
    data: ImageError | None = None
    """Why it must fail, if its listing shows that already."""

    def part(self) -> Part:
        return Part(**self._asdict())

    def __repr__(self) -> str:
        return f"Found({self.location!r})"


class Skipped(NamedTuple):
    location: str
    reason: str = NOT_AN_IMAGE


class Unreadable(NamedTuple):
    """What was indexed at or below this location must be kept."""

    location: str
    error: str
    is_folder: bool = False
    """Whether it hides other files, as a folder or a list does."""


Entry = Found | Skipped | Unreadable


def found(location: str, stamp: str, chosen: Selection, *, unsure: bool = False) -> Found:
    """Returns a file's entry. That of an archive has the options that choose its members."""
    if kind := locations.archive_kind(location):
        unsure = unsure and kind == "parquet"
        return Found(location, chosen.stamped(stamp), selection=chosen, unsure=unsure)
    return Found(location, stamp, unsure=unsure and not is_image_name(location))


def local(path: str, chosen: Selection, *, unsure: bool = False) -> Entry:
    """Returns the entry of a local file, judged by its name or else by its first bytes."""
    location = locations.of_path(path)
    if reason := selection.by_name(path):
        return Skipped(location, reason)
    try:
        status = os.stat(path)
        if odd := selection.by_mode(status.st_mode):
            return Skipped(location, odd)
        if reason is None:
            with open(path, "rb", buffering=0) as file:
                if reason := selection.by_content(file.read(HEAD_BYTES)):
                    return Skipped(location, reason)
            return Found(location, locations.local_stamp(status))
    except OSError as error:
        return Unreadable(location, cause(error))
    return found(location, locations.local_stamp(status), chosen, unsure=unsure)


def named(location: str, address: str, chosen: Selection) -> Entry:
    """Returns the entry of a file or member that is to be taken for an image whatever its name."""
    if reason := selection.missing_extra_for(location):
        return Skipped(location, reason)
    try:
        entry = found(location, locations.stamp(address or location), chosen)
        if chained := locations.split_member(location):
            entry = entry._replace(key=parts.key_of(address or location, *chained))
    except OSError as error:
        return Unreadable(location, cause(error))
    except ImageError as error:
        return Found(location, "", data=error)
    return entry._replace(address=address)
