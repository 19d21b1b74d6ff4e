"""A volume: one immutable file with the words, lattices and inverted file of some pages."""

import json
import mmap
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from spotter import lattice, styles
from spotter.features import SPACE, SURE_SPACE
from spotter.grid import BREAK, WORDS, Grid
from spotter.lexicon import Decoded

CAPACITY = 2**23
"""In rows: about 1,500 pages."""
SUFFIX = ".volume"
TERMS = WORDS + lattice.TRIGRAMS
"""The visual words come first."""
POSTED_EVERY = 2
"""Rows from one posting of a visual word to the next."""
PAGE = np.dtype(
    [
        ("image", "<u4"),
        ("content", "<u4"),
        ("rows", "<u4"),
        ("group", "<i4"),
        ("style", "i1", (styles.STYLE,)),
    ]
)
"""`content` changes with the image's bytes. `group` names the adapter that it was read with."""
_FORMAT, _HEAD = 1, 64


class Leaf(NamedTuple):
    """What a volume holds of one page."""

    page: Array
    words: Array
    """Rows x 2."""
    lattice: Array
    posted: Array
    """The rows whose first frame's word is in the inverted file."""

    @classmethod
    def of(cls, image: int, content: int, group: int, grid: Grid, read: Decoded | None) -> "Leaf":
        words = grid.words.reshape(-1, 2).copy()
        page = np.array((image, content, len(words), group, styles.style_of(grid)), PAGE)
        written = (grid.frames.descriptors[::2, SPACE] < SURE_SPACE) & (words[:, 0] != BREAK)
        rows = lattice.lattice_of(read) if read else lattice.without_letters(len(words))
        return cls(page, words, rows, np.flatnonzero(written)[::POSTED_EVERY])

    def postings(self) -> tuple[Array, Array]:
        """Returns its terms and their rows."""
        trigrams, rows = lattice.trigrams(self.lattice)
        terms = np.append(self.words[self.posted, 0], WORDS + trigrams).astype(np.uint16)
        return terms, np.append(self.posted, rows).astype(np.uint32)


def head_bytes(starts: Array, pages: Array) -> bytes:
    tables = starts.astype("<u4").tobytes() + pages.tobytes()
    head = json.dumps([_FORMAT, len(pages), int(starts[-1]), zlib.crc32(tables)])
    return head.encode().ljust(_HEAD) + tables


def volume_bytes(leaves: Sequence[Leaf]) -> list[bytes]:
    """Returns the blocks of a volume, of which the first is `head_bytes`."""
    pages = np.array([leaf.page for leaf in leaves], PAGE)
    own_terms, own_rows = zip(*(leaf.postings() for leaf in leaves), strict=True)
    firsts = np.cumsum(pages["rows"], dtype=np.uint32) - pages["rows"]
    terms, rows = np.concatenate(own_terms), np.concatenate(own_rows)
    rows += np.repeat(firsts, list(map(len, own_rows)))
    return [
        head_bytes(np.append(0, np.bincount(terms, minlength=TERMS).cumsum()), pages),
        rows[np.argsort(terms, kind="stable")].astype("<u4").tobytes(),
        *(leaf.words.astype("<u2").tobytes() for leaf in leaves),
        *(leaf.lattice.tobytes() for leaf in leaves),
    ]


class Volume:
    """Term t is at the rows `postings[starts[t] : starts[t + 1]]`. Page p begins at `firsts[p]`."""

    def __init__(self, data: bytes | mmap.mmap, path: Path | None = None) -> None:
        """Raises ValueError if `data` is damaged or of another format."""
        self._data, self.path, offset = data, path, _HEAD

        def take(kind: np.dtype | str, count: int) -> Array:
            nonlocal offset
            array = np.frombuffer(data, kind, count, offset)
            offset += array.nbytes
            return array

        version, pages, postings, checksum = json.loads(data[:_HEAD])
        self.starts, self.pages = take("<u4", TERMS + 1), take(PAGE, pages)
        if (version, checksum) != (_FORMAT, zlib.crc32(data[_HEAD:offset])):
            raise ValueError("not a volume")
        self.firsts = np.append(0, self.pages["rows"].cumsum(dtype=np.int64))
        self.postings, self.size = take("<u4", postings), int(self.firsts[-1])
        self.words = take("<u2", 2 * self.size).reshape(-1, 2)
        self.lattice = take("u1", lattice.COLUMNS * self.size).reshape(-1, lattice.COLUMNS)

    def release(self) -> None:
        """Gives the file's pages back to the system's cache, so that a process stays small."""
        if isinstance(self._data, mmap.mmap):
            self._data.madvise(mmap.MADV_DONTNEED)

    def leaves(self, kept: Array) -> list[Leaf]:
        """Returns the pages for which `kept` is true."""
        posted, found = np.sort(self.postings[: self.starts[WORDS]]), []
        bounds = np.searchsorted(posted, self.firsts)
        for page in np.flatnonzero(kept):
            rows = slice(*self.firsts[page : page + 2])
            own = posted[bounds[page] : bounds[page + 1]] - rows.start
            found.append(Leaf(self.pages[page], self.words[rows], self.lattice[rows], own))
        return found


def volumes_in(folder: Path) -> list[Volume]:
    """Returns the sound ones, oldest first. What the others held is made again from the grids."""
    found = []
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(FileNotFoundError, ValueError, TypeError), path.open("rb") as file:
            found.append(Volume(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path))
    return found


def current(volumes: Sequence[Volume], images: Array, contents: Array) -> tuple[list[Array], Array]:
    """Returns which pages of each volume serve, and which of the sorted `images` none holds."""
    missing, serving = np.ones(len(images) + 1, bool), []
    images, contents = np.append(images, 0), np.append(contents, 0)
    for volume in reversed(volumes):
        at = np.searchsorted(images[:-1], volume.pages["image"])
        same = (images[at] == volume.pages["image"]) & (contents[at] == volume.pages["content"])
        serving.append(same & missing[at])
        missing[at[same]] = False
    return serving[::-1], missing[:-1]
