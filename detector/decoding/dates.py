"""When a picture was taken, from the ways in which files spell a date."""

import re
from datetime import datetime

_DATE = re.compile(r"(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)(?:[T ]?(\d\d):?(\d\d)(?::?(\d\d))?)?")
_XMP_FIELDS = [
    re.compile(name + rb"""\s*(?:=\s*["']|>)([^"'<]*)""")
    for name in (b"exif:DateTimeOriginal", b"photoshop:DateCreated", b"xmp:CreateDate")
]
# What a clock that was never set gives: QuickTime's and Unix's zero.
_UNSET = ("1904-01-01T00:00:00", "1970-01-01T00:00:00")


def first_date(*fields: object) -> str | None:
    """Returns the first real date among EXIF, XMP, PDF or video fields, as YYYY-MM-DDTHH:MM:SS.

    The time is the one written: its zone, if it has one, is dropped.
    """
    for field in fields:
        text = field.decode("latin-1") if isinstance(field, bytes) else field
        if isinstance(text, str) and (found := _DATE.search(text)):
            year, month, day, hour, minute, second = map(int, found.groups("0"))
            try:
                date = datetime(year, month, day, hour, minute, second).isoformat()
            except ValueError:
                continue
            if date not in _UNSET:
                return date
    return None


def xmp_dates(packet: object) -> list[bytes]:
    """Returns an XMP packet's fields that say when its picture was taken, best first."""
    data = packet.encode(errors="replace") if isinstance(packet, str) else packet
    if not isinstance(data, bytes):
        return []
    return [found[1] for field in _XMP_FIELDS if (found := field.search(data))]
