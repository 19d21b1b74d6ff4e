"""Copies samples out of a plain tar file as they lie, several times as fast as `tarfile` could."""

import io
import re
from typing import IO, cast

from indexer.sources.parts import member_key

_BLOCK, _BUFFER = 512, 2**20
_LONGEST_HEADER = 3 * _BLOCK  # An extended header, its records, and the member's own.
_FILE, _FOLDER, _EXTENDED = b"05x"
_OVERRIDES = re.compile(rb" (?:path=|size=|GNU\.sparse)")


def copy_samples(source: IO[bytes], target: IO[bytes], keys: set[str]) -> bool:
    """Writes the members that have one of the WebDataset `keys`, and the end mark.

    Returns False, with `target` half written, unless the archive is whole, holds every key, and
    has only folders and files with short names.
    """
    view = memoryview(buffer := bytearray(_BUFFER))
    seen, held, position, keep = set(), 0, 0, False
    while count := cast(io.BufferedIOBase, source).readinto(view[held:]):
        filled = held + count
        turns = [0] if keep else []  # Where copying starts and stops.
        while position + _LONGEST_HEADER <= filled and buffer[position]:
            if not (member := _member(buffer, position)):
                return False
            key, end = member
            if (key in keys) != keep:
                turns.append(position)
                keep = not keep
            seen.add(key)
            position = end
        if keep:
            turns.append(min(position, filled))
        pieces = [view[start:stop] for start, stop in zip(turns[::2], turns[1::2], strict=True)]
        target.write(pieces[0] if len(pieces) == 1 else b"".join(pieces))
        if position + _BLOCK <= filled and not buffer[position]:
            target.write(bytes(2 * _BLOCK))
            return not any(view[position : position + _BLOCK]) and keys <= seen
        held = max(0, filled - position)
        view[:held] = buffer[position:filled]
        position = max(0, position - filled)
    return False


def _member(buffer: bytearray, start: int) -> tuple[str | None, int] | None:
    """Returns the key and the end of the member at `start`, or None if it is an unusual one."""
    try:
        size = int(buffer[start + 124 : start + 135], 8)
        if buffer[start + 156] == _EXTENDED:
            records = start + _BLOCK
            if not 0 < size <= _BLOCK or _OVERRIDES.search(buffer, records, records + size):
                return None
            start += 2 * _BLOCK
            size = int(buffer[start + 124 : start + 135], 8)
    except ValueError:
        return None
    if (kind := buffer[start + 156]) == _FOLDER:
        return None, start + _BLOCK
    # The byte after the size's digits must end it, and a prefix would lengthen the name.
    if kind != _FILE or size < 0 or buffer[start + 135] > 32 or buffer[start + 345]:
        return None
    name = buffer[start : start + 100].partition(b"\0")[0].decode(errors="backslashreplace")
    return member_key(name), start + _BLOCK + (size + _BLOCK - 1 & -_BLOCK)
