"""A text segment: one immutable file with some pages' letters, and where each 5-gram occurs."""

import itertools
import mmap
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from indexer.text.folding import BREAK, SEAM, analyse, code_points, plain

FORMAT = 1
GRAM, DIGIT_BITS = 5, 6
"""A key has a digit for each of five letters."""
WORD_START = 1 << GRAM * DIGIT_BITS
"""The bit of a key whose first letter may begin a word."""
LETTER_SHIFT, GAP_SHIFT, GAP_MASK, WEIGHT_MASK = 11, 8, 7, 255
"""A cell has a letter's code point, the gap before it, and the weight of its line."""
BLOCK_BITS = 3
"""A page starts at a multiple of eight cells, so that one look-up finds a cell's page."""

_MAGIC = b"TXTGRAMS"
_TYPES = "<i8", "<u4", "<u4", "<u4", "<i4", "<u4", "<u4", "<u4", "<u4", "<u4", "u1"
# Magic, format, the checksum of the arrays, and the length of each.
_HEADER = struct.Struct(f"<8sII{len(_TYPES)}Q")
_POSITION_BITS = 33
_PAGE_END = "\n\0"
_ANALYSED_AT_ONCE = 2**16


class PageText(NamedTuple):
    """What is indexed of one image."""

    number: int
    image: int
    text: str
    """Its lines, parted by line feeds."""
    weights: list[int]
    """For each line, from 1 to 255: larger and surer text counts for more."""
    scripts: int


class TextSegment(NamedTuple):
    """The first five arrays go by page, which is called a document here."""

    numbers: Array
    images: Array
    scripts: Array
    first_cells: Array
    """Where each document's cells start, and one more."""
    first_bytes: Array
    """Where each document's `text` starts, and one more."""
    cells: Array
    owners: Array
    """The document of each block of cells."""
    keys: Array
    """The distinct keys, ascending. Key k occurs at `positions[starts[k] : starts[k + 1]]`."""
    starts: Array
    positions: Array
    text: Array
    """The documents as they were read, in UTF-8, for regular expressions."""

    @classmethod
    def open(cls, path: Path, *, verify: bool = False) -> "TextSegment | None":
        """Returns None for a file that is missing, damaged, or of another format."""
        try:
            with path.open("rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return cls.of_bytes(data, verify=verify)
        except (FileNotFoundError, ValueError, struct.error):
            return None

    @classmethod
    def of_bytes(cls, data: bytes | memoryview, *, verify: bool = False) -> "TextSegment":
        magic, version, checksum, *lengths = _HEADER.unpack_from(data)
        sizes = [n * np.dtype(kind).itemsize for kind, n in zip(_TYPES, lengths, strict=True)]
        if (magic, version, _HEADER.size + sum(sizes)) != (_MAGIC, FORMAT, len(data)) or (
            verify and zlib.crc32(data[_HEADER.size :]) != checksum
        ):
            raise ValueError("not a whole text segment")
        offsets = np.cumsum([_HEADER.size, *sizes[:-1]]).tolist()
        return cls(*map(np.frombuffer, [data] * len(sizes), _TYPES, lengths, offsets))


def key_digits(points: Array) -> Array:
    """Returns a digit from 1 to 63 for each code point, and 0 for the 0 that ends a page.

    No two ASCII letters or digits share one.
    """
    return np.asarray((points + (points <= ord("9")) * np.uint32(12)) % 63 + 1) * (points > 0)


def serialised(pages: Sequence[PageText]) -> list[bytes | memoryview]:
    """Returns the blocks of the file for some pages."""
    sizes = np.cumsum([len(page.text) + 1 for page in pages]) // _ANALYSED_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(sizes)) + 1).tolist(), len(pages)]
    parts = [_cells(pages[first:last]) for first, last in itertools.pairwise(cuts)]
    cells, blocks = (np.concatenate(column) for column in zip(*parts, strict=True))
    entries = np.concatenate([_entries(own) for own, _ in parts])
    del parts
    entries |= np.flatnonzero(cells >> LETTER_SHIFT).view(np.uint64)
    entries.sort()
    positions = entries.astype(np.uint32)
    entries >>= _POSITION_BITS
    firsts = np.flatnonzero(np.append(len(entries) > 0, entries[1:] != entries[:-1]))
    texts = [plain(page.text).encode() for page in pages]
    arrays = TextSegment(
        numbers=np.array([page.number for page in pages]),
        images=np.array([page.image for page in pages]),
        scripts=np.array([page.scripts for page in pages]),
        first_cells=np.append(0, blocks.cumsum()) << BLOCK_BITS,
        first_bytes=np.cumsum([0, *map(len, texts)]),
        cells=cells,
        owners=np.repeat(np.arange(len(pages)), blocks),
        keys=entries[firsts],
        starts=np.append(firsts, len(entries)),
        positions=positions,
        text=np.frombuffer(b"".join(texts), np.uint8),
    )
    data = [np.asarray(array, kind).data for array, kind in zip(arrays, _TYPES, strict=True)]
    checksum = 0
    for block in data:
        checksum = zlib.crc32(block, checksum)
    return [_HEADER.pack(_MAGIC, FORMAT, checksum, *map(len, arrays)), *data]


def _cells(pages: Sequence[PageText]) -> tuple[Array, Array]:
    """Returns the pages' cells, and how many blocks each takes. Empty cells end a page."""
    text = _PAGE_END.join(page.text for page in pages)
    points, gaps, sources = analyse(text)
    page_ends = np.cumsum([len(page.text) + len(_PAGE_END) for page in pages])
    ends = np.searchsorted(sources, page_ends)
    counts = np.diff(ends, prepend=0)
    blocks = (counts >> BLOCK_BITS) + 1
    shifts = ((blocks.cumsum() - blocks) << BLOCK_BITS) - (ends - counts)
    line_ends = np.searchsorted(sources, np.flatnonzero(code_points(text) == ord("\n")))
    weights = np.array([weight for page in pages for weight in page.weights], np.uint8)
    cells = np.full(int(blocks.sum()) << BLOCK_BITS, BREAK << GAP_SHIFT, np.uint32)
    cells[np.repeat(shifts, counts) + np.arange(len(points))] = (
        points << LETTER_SHIFT
        | gaps.astype(np.uint32) << GAP_SHIFT
        | np.repeat(weights, np.diff(line_ends, prepend=0, append=len(points)))
    )
    return cells, blocks


def _entries(cells: Array) -> Array:
    """Returns the key at each letter, as uint64 with room below it for the position."""
    digits = np.append(key_digits(cells >> LETTER_SHIFT), np.zeros(GRAM, np.uint32))
    keys: Array = ((cells >> GAP_SHIFT & GAP_MASK) >= SEAM).astype(np.uint32)
    for offset in range(GRAM):
        keys = keys << DIGIT_BITS | digits[offset : offset + len(cells)]
    return keys[digits[: len(cells)] > 0].astype(np.uint64) << _POSITION_BITS
