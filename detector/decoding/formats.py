"""What the reader accepts. Apart from the decoders, so that listing files need not import them."""

from detector.common.errors import TooLargeError

MAX_BYTES = 2**31
MAX_PIXELS = 300_000_000
MAX_PAGES = 10_000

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
    "HEIF": (".heic", ".heif", ".hif"),
    "PDF": (".pdf",),
}
"""By Pillow's name for the format. A suffix only gets a file looked at: its content decides."""

_KNOWN = frozenset(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"the file is larger than the limit of {MAX_BYTES:,} bytes")


def is_image_name(name: str) -> bool:
    # macOS writes a "._" sidecar, with the same suffix, beside each file on foreign disks.
    return name[name.rfind(".") :].lower() in _KNOWN and not name.startswith("._")
