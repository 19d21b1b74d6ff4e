"""A segment: one immutable file with the inverted lists of up to 65,536 images."""

import mmap
import struct
import uuid
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.arrays import Array
from detector.errors import NotReadyError
from detector.lexicon import Bag
from indexer.disk import write_whole

CAPACITY = 2**16
SUFFIX = ".segment"
_MAGIC, _FORMAT = b"TXTSEGMT", 1
# Magic, format, images, words, postings, and the checksums of the images and of the lists.
_HEADER = struct.Struct("<8sIIIIII")

IMAGE = np.dtype([("id", "<u4"), ("score", "<f4"), ("text_area", "<f4"), ("norm", "<f4")])
"""`norm` is the length of the image's tf-idf vector."""


class DamagedSegmentError(NotReadyError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"Segment {path} is damaged or missing: `textuality index` rebuilds it.")


class Lists(NamedTuple):
    """Word w occurs `counts[p]` times in the image at `places[p]`, for p from `starts[w]` on."""

    starts: Array
    places: Array
    counts: Array


class Contents(NamedTuple):
    """Images, and a word, a place among those images and a count for each posting."""

    images: Array
    words: Array
    places: Array
    counts: Array

    @classmethod
    def of_bags(cls, images: Array, bags: Sequence[Bag]) -> "Contents":
        places = np.repeat(np.arange(len(bags), dtype=np.uint16), [len(bag.words) for bag in bags])
        words, counts = (np.concatenate(column) for column in zip(*bags, strict=True))
        return cls(images, words, places, counts)

    @classmethod
    def joined(cls, parts: Sequence["Contents"]) -> "Contents":
        firsts = np.cumsum([0] + [len(part.images) for part in parts])
        moved = [
            p._replace(places=p.places + first) for p, first in zip(parts, firsts, strict=False)
        ]
        return cls(*(np.concatenate(column) for column in zip(*moved, strict=True)))


class Segment:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            magic, version, count, self._words, self._postings, *self._checksums = (
                _HEADER.unpack_from(data)
            )
        except (FileNotFoundError, ValueError, struct.error) as error:
            raise DamagedSegmentError(path) from error
        end = _HEADER.size + count * IMAGE.itemsize
        self._lists = data[end:]
        whole = len(self._lists) == 4 * (self._words + 1) + 3 * self._postings
        found = magic, version, zlib.crc32(data[_HEADER.size : end])
        if not whole or found != (_MAGIC, _FORMAT, self._checksums[0]):
            raise DamagedSegmentError(path)
        self.images = np.frombuffer(data, IMAGE, count, _HEADER.size)

    @cached_property
    def lists(self) -> Lists:
        """Checked at first use, which the default ranking never makes."""
        if zlib.crc32(self._lists) != self._checksums[1]:
            raise DamagedSegmentError(self.path)
        starts = np.frombuffer(self._lists, "<u4", self._words + 1)
        places = np.frombuffer(self._lists, "<u2", self._postings, starts.nbytes)
        return Lists(
            starts, places, np.frombuffer(self._lists, "u1", offset=starts.nbytes + places.nbytes)
        )

    def places_of(self, ids: Array) -> Array:
        """Where those of some ids that this segment holds lie in it."""
        own = self.images["id"]
        ids = ids[(ids >= own[0]) & (ids <= own[-1])]
        if not len(ids):
            return np.zeros(0, int)
        places = np.searchsorted(own, ids.astype(np.uint32))
        return np.asarray(places[own[places] == ids])

    def bag(self, place: int) -> Bag:
        """One scan of the postings costs less than a forward index would in bytes."""
        starts, places, counts = self.lists
        postings = np.flatnonzero(places == place)
        return Bag(np.searchsorted(starts, postings, side="right") - 1, counts[postings])

    def contents(self, live: Array) -> Contents:
        starts, places, counts = self.lists
        words = np.repeat(np.arange(self._words, dtype=np.uint16), np.diff(starts))
        kept, renumbered = live[places], np.cumsum(live) - 1
        return Contents(self.images[live], words[kept], renumbered[places[kept]], counts[kept])

    @classmethod
    def write(cls, folder: Path, contents: Contents, word_count: int) -> "Segment":
        """On return the file is whole on disk."""
        assert 0 < len(contents.images) <= CAPACITY
        by_id = np.argsort(contents.images["id"], kind="stable")
        new_places = np.argsort(by_id).astype("<u2")[contents.places]
        order = np.argsort(contents.words.astype(np.uint16), kind="stable")
        starts = np.append(0, np.bincount(contents.words, minlength=word_count).cumsum()).astype(
            "<u4"
        )
        images = contents.images[by_id].tobytes()
        lists = b"".join(
            [starts.tobytes(), new_places[order].tobytes(), contents.counts[order].tobytes()]
        )
        sizes = len(by_id), word_count, len(order)
        header = _HEADER.pack(_MAGIC, _FORMAT, *sizes, zlib.crc32(images), zlib.crc32(lists))
        write_whole(path := folder / f"{uuid.uuid4().hex}{SUFFIX}", header, images, lists)
        return cls(path)
