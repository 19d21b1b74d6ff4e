"""Which files and members are looked at, and why each other one is skipped."""

import functools
import re
import stat
import zlib
from typing import NamedTuple

from detector.common.errors import ImageError, TextualityError
from detector.decoding.formats import is_image_name, looks_like_media, missing_decoder
from indexer.sources import locations

NOT_AN_IMAGE = "not an image"
OTHER_ARCHIVE = "an archive of a kind that is not read: unpack it"
_STAMP_MARK = " selecting "

_SUFFIXES = {
    NOT_AN_IMAGE: """txt json jsonl csv tsv xml xmp aae md yaml yml toml ini log html htm css js py
        cls caption npy npz pt pth safetensors pkl h5 arrow idx db sqlite srt vtt hocr mp3 wav flac
        m4a md5 sha1 sha256 lock ds_store""",
    "a document whose pictures are not read: save it as PDF": """doc docx ppt pptx xls xlsx odt
        odp ods rtf epub eml msg pages""",
    "an image of a format that is not read: convert it": "svg psd eps ai jxl djvu dcm exr tga ico",
    OTHER_ARCHIVE: "7z rar gz bz2 xz zst iso dmg cbr",
}
_BY_SUFFIX = {suffix: reason for reason, names in _SUFFIXES.items() for suffix in names.split()}
_FOLDER = re.compile("([^/]+)/")
_THUMBNAILS = re.compile(
    r"@eaDir|\.@__thumb|\.thumbnails|\.AppleDouble|__MACOSX|.*\.lrdata", re.IGNORECASE
)
_BINS = re.compile(r"[#@.]recycle|\.Trash(es|-\d+)?|\$RECYCLE\.BIN|RECYCLER", re.IGNORECASE)
_SNAPSHOTS = re.compile(
    r"#snapshot|\.snapshots?|\.zfs|@Recently-Snapshot|\.stversions|\.git|System Volume Information"
    r"|\.Spotlight-V100|\.fseventsd"
)


_PACKED = re.compile(rb"PK\x03\x04|\x1f\x8b\x08|PAR1|.{257}ustar", re.DOTALL)


class SkippedError(ImageError):
    """A file proved to be no image, and nothing had said that it was one."""


def by_name(location: str) -> str | None:
    """Returns why a file is skipped, "" if it is wanted, or None if only its content can tell."""
    if (name := locations.file_name(location)).startswith("._"):
        return "metadata that macOS wrote beside a file"
    if is_image_name(name):
        return missing_decoder(name) or ""
    if locations.archive_kind(name):
        return ""
    _, dot, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def by_content(head: bytes) -> str:
    """Returns why a file that starts with `head` is skipped, or "" if it is wanted."""
    if looks_like_media(head):
        return missing_decoder("", head) or ""
    if _PACKED.match(head):
        return "an archive or a packed document: if it is a zip or tar file, give it that suffix"
    return "not an image, judging by its content" if head else "the file is empty"


def by_mode(mode: int) -> str:
    """Returns why something that is no regular file is skipped, or "" for a regular one."""
    if stat.S_ISDIR(mode):
        return "a folder: name it as a source"
    return "" if stat.S_ISREG(mode) else "a pipe, socket or device"


def missing_extra_for(location: str) -> str | None:
    """Returns the command to run if a file of this name needs an extra that is not installed."""
    return missing_decoder(locations.file_name(location))


def awaits_extra(reason: str) -> bool:
    """Whether a file that is skipped for this reason would be wanted after an installation."""
    return "`pip install " in reason


def folder_reason(name: str) -> str:
    """Returns why the files in a folder of this name are skipped by default, or ""."""
    if _THUMBNAILS.fullmatch(name):
        return f"in {name}, a folder of thumbnails or metadata"
    if _BINS.fullmatch(name):
        return f"in {name}, a bin: name it as a source to index it"
    if is_history(name):
        return f"{name} holds snapshots or a system's data: name it as a source to index it"
    return ""


def is_history(name: str) -> bool:
    """Whether a folder repeats the rest so many times over that its files are not listed."""
    return bool(_SNAPSHOTS.fullmatch(name))


@functools.cache
def glob_pattern(glob: str) -> re.Pattern[str]:
    """Returns a glob as a regular expression, in which only `**` crosses folders."""
    from fsspec.utils import glob_translate

    try:
        return re.compile(glob_translate(glob))
    except ValueError as error:
        raise TextualityError(f"In {glob}, ** must stand alone between slashes.") from error


@functools.cache
def _exclusion(glob: str) -> re.Pattern[str]:
    tail = locations.expand_user(glob).removeprefix("./").removesuffix("/**").rstrip("/")
    return glob_pattern("**/" + tail.lstrip("/"))


class Selection(NamedTuple):
    """The options that choose among a source's files, and among the members of each."""

    column: str = ""
    exclude: tuple[str, ...] = ()

    def check(self) -> None:
        """Raises if a pattern is malformed."""
        for glob in self.exclude:
            _exclusion(glob)

    def exclusion(self, path: str) -> str:
        """Returns the reason if a pattern matches the end of this file's or folder's path."""
        for glob in self.exclude:
            if _exclusion(glob).match("./" + path):
                return f"excluded by {glob}"
        return ""

    def path_reason(self, path: str, start: int = 0, *, defaults: bool = True) -> str:
        """Returns why a path is skipped, for itself or for a folder named after `path[:start]`."""
        if not defaults and not self.exclude:
            return ""
        for folder in _FOLDER.finditer(path, start):
            excluded = self.exclusion(path[: folder.end(1)])
            if reason := excluded or (defaults and folder_reason(folder[1])):
                return reason
        return self.exclusion(path)

    def stamped(self, stamp: str) -> str:
        """Returns an archive's stamp marked with the options, so that new ones list it anew."""
        return f"{stamp}{_STAMP_MARK}{zlib.crc32(ascii(self).encode()):08x}" if any(self) else stamp


def unmarked(stamp: str) -> str:
    """Returns a stamp as the file system gives it."""
    return stamp.partition(_STAMP_MARK)[0]
