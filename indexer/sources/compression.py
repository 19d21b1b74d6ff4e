"""A compressed archive as a plain file, within the limit on how far it may expand."""

import bisect
import bz2
import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from detector.common.errors import TooLargeError

MAX_EXPANSION, FREE_EXPANSION_BYTES = 200, 2**30
"""An archive may hold 200 times its own size, or 1 GiB if that is more."""
_MAGIC = {"gz": rb"\x1f\x8b\x08", "bz2": rb"BZh\d1AY&SY", "xz": rb"\xfd7zXZ\0"}
_INPUT_BYTES, _OUTPUT_BYTES, _CHECKPOINTS, _LEAST_SPACING = 2**18, 2**22, 256, 2**22


def compression_of(source: IO[bytes]) -> str:
    """Returns "gz", "bz2", "xz" or "" by a file's first bytes, and leaves it at its start."""
    head = source.read(10)
    source.seek(0)
    return next((name for name, magic in _MAGIC.items() if re.match(magic, head)), "")


def size_of(source: IO[bytes]) -> int:
    """Returns a file's size, and leaves it at its start."""
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    return size


def check_expansion(expanded: int, stored: int) -> None:
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise TooLargeError(
            f"the archive expands past the limit of {MAX_EXPANSION} times its size: unpack it"
        )


class _Gzip:
    """Inflates a gzip file, and keeps the inflater's state at up to 256 checkpoints on the way.

    A later seek costs only the stretch from the checkpoint before it.
    """

    def __init__(self, source: IO[bytes], size: int) -> None:
        self._source, self._spacing = source, max(_LEAST_SPACING, size // _CHECKPOINTS)
        self._inflater = zlib.decompressobj(31)
        self._checkpoints = [(0, 0, self._inflater.copy())]
        self._block, self._start, self._position = b"", 0, 0

    def seek(self, position: int) -> None:
        place = bisect.bisect_right(self._checkpoints, position, key=lambda point: point[0])
        start, offset, inflater = self._checkpoints[place - 1]
        if position < self._start or start > self._start + len(self._block):
            self._source.seek(offset)
            self._inflater, self._block, self._start = inflater.copy(), b"", start
        self._position = position

    def read(self, count: int) -> bytes:
        pieces = []
        while count:
            first = self._position - self._start
            if piece := memoryview(self._block)[first : first + count]:
                pieces.append(piece)
                self._position, count = self._position + len(piece), count - len(piece)
            elif not self._inflate():
                break
        return b"".join(pieces)

    def _inflate(self) -> bool:
        """Replaces the block with the next one. Returns False at the end of the file."""
        self._block, self._start = b"", self._start + len(self._block)
        if self._inflater.eof:
            # Further gzip members may follow, or zeros that fill a tape's block.
            data = self._inflater.unused_data
            while not (data := data.lstrip(b"\0")):
                if not (data := self._source.read(_INPUT_BYTES)):
                    return False
            self._inflater = zlib.decompressobj(31)
        elif not (data := self._inflater.unconsumed_tail):
            if (offset := self._source.tell()) >= self._checkpoints[-1][1] + self._spacing:
                self._checkpoints.append((self._start, offset, self._inflater.copy()))
            data = self._source.read(_INPUT_BYTES)
        self._block = self._inflater.decompress(data, _OUTPUT_BYTES)
        if not (data or self._block or self._inflater.eof):
            raise EOFError("it ends early")
        return True


class Expanded:
    """The bytes of a tar file, compressed or not. Going past the limit raises before any work."""

    def __init__(self, source: IO[bytes]) -> None:
        self._file: IO[bytes] | _Gzip | bz2.BZ2File | lzma.LZMAFile = source
        self._position = 0
        self.last_read = b""
        # In this order, a web server is asked only once.
        self._stored = size_of(source)
        self.compression = compression_of(source)
        if self.compression == "gz":
            self._file = _Gzip(source, self._stored)
        elif self.compression:
            self._file = (bz2.BZ2File if self.compression == "bz2" else lzma.LZMAFile)(source)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self._advance(position)
        with self._unpacking():
            self._file.seek(position)

    def read(self, count: int) -> bytes:
        self._advance(self._position + count)
        with self._unpacking():
            self.last_read = self._file.read(count)
        return self.last_read

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if str(error) == "Invalid data stream":  # How bz2 reports damage.
                raise EOFError(error) from error
            raise

    def _advance(self, position: int) -> None:
        if self.compression:
            check_expansion(position, self._stored)
        self._position = position
