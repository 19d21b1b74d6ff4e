"""What the decoders accept. Apart from them, so that listing files need not import them."""

import functools
import importlib.util
import re

from detector.common.errors import ImageError, TooLargeError, missing_extra

MAX_BYTES = 2**31
MAX_PIXELS = 300_000_000
MAX_PAGES = 10_000
HEAD_BYTES = 1040
"""How much of a file's start tells its format. A PDF's header may begin at byte 1,024."""

SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "JPEG2000": (".jp2", ".j2k", ".jpx", ".jpf"),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif", ".heics"),
    "PDF": (".pdf",),
    "RAW": (
        *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".sr2", ".orf", ".rw2", ".rwl"),
        *(".raf", ".pef", ".srw"),
    ),
    # Not .ts or .mts, which are TypeScript's too: a transport stream is known by its content.
    "VIDEO": (
        *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".flv"),
        *(".mpg", ".mpeg", ".vob", ".m2ts", ".ogv", ".mxf"),
    ),
}
"""A suffix only gets a file looked at: its content decides how it is decoded."""

_KNOWN = frozenset(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)
_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/webp": rb"RIFF....WEBP",
    "image/gif": rb"GIF8[79]a",
    "image/x-dcraw": rb"II\*\0....CR|IIR[OS]\x08\0|MMOR\0\0|IIU\0|FUJIFILMCCD-RAW|....ftypcrx ",
    "image/tiff": rb"II[*+]\0|MM\0[*+]",
    "image/bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "image/jp2": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "image/x-portable-anymap": rb"P[1-6]\s+(?:#[^\n]*\n\s*)*\d+\s+\d+\s",
    "image/avif": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}?avi[fs])",
    "image/heif-sequence": rb"....ftyp(?:msf1|hevc)(?!(?:....){1,8}?mif1)",
    "image/heif": rb"....ftyp(?:he[iv][cxms]|mif[12]|msf1)",
    "video/quicktime": rb"....ftypqt  |\0...(?:moov|wide)|....mdat\0",
    "video/mp4": rb"\0...ftyp(?!M4[ABP] )",
    "video/webm": rb"\x1a\x45\xdf\xa3.{,40}webm",
    "video/x-matroska": rb"\x1a\x45\xdf\xa3",
    "video/x-msvideo": rb"RIFF....AVI ",
    "video/x-ms-asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "video/x-flv": rb"FLV\x01",
    "video/mpeg": rb"\0\0\x01[\xba\xb3]",
    "video/mp2t": rb"(?=.*\0)(?:(?:G.{187}){4}|(?:....G.{187}){4})",
    "video/ogg": rb"OggS.{,200}\x80theora",
    "video/mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02",
    # Text may come before the header. An archive that starts with a PDF has zeros there.
    "application/pdf": rb"%PDF-|[^\0]{,1024}%PDF-[12]\.\d *[\r\n%]",
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % each for each in _SIGNATURES.values()), re.DOTALL)
_MEDIA_TYPES = list(_SIGNATURES)


class NeedsInstallError(ImageError):
    """The file is sound, but this machine lacks what the message names. A later try may pass."""


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"the file is larger than the limit of {MAX_BYTES:,} bytes")


def is_image_name(name: str) -> bool:
    """Whether the name has the suffix of an image, a PDF, a camera's raw file or a video."""
    # macOS writes a "._" sidecar, with the same suffix, beside each file on foreign disks.
    return _suffix(name) in _KNOWN and not name.startswith("._")


def media_type(head: bytes) -> str | None:
    """Returns the media type of a supported file from its first `HEAD_BYTES`, or else None."""
    found = _SIGNATURE.match(head[:HEAD_BYTES])
    return _MEDIA_TYPES[found.lastindex - 1] if found and found.lastindex else None


def looks_like_media(head: bytes) -> bool:
    """Whether a file's first `HEAD_BYTES` are those of a supported format."""
    return media_type(head) is not None


def is_video(head: bytes) -> bool:
    """Whether a file needs the video decoder, as a HEIF sequence without a still does too."""
    return (media_type(head) or "").startswith(("video/", "image/heif-sequence"))


def missing_decoder(name: str, head: bytes = b"") -> str | None:
    """Returns why this installation must skip a file, with the command that mends it, or None.

    The content decides if `head` is given, and otherwise the name.
    """
    if _decodes_video() or not (is_video(head) if head else _suffix(name) in SUFFIXES["VIDEO"]):
        return None
    return str(missing_extra("Video", "video"))


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


@functools.cache
def _decodes_video() -> bool:
    return importlib.util.find_spec("av") is not None
