"""A segment: one immutable file with the inverted lists of up to 65,536 images."""

import functools
import mmap
import struct
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.common.arrays import Array
from detector.common.errors import NotReadyError
from detector.word_table import Bag
from indexer.disk import write_whole
from indexer.segments.memory import Memory

CAPACITY = 2**16
SUFFIX = ".segment"
_REMEMBERED = 4
_MAGIC, _FORMAT = b"TXTSEGMT", 1
# Magic, format, images, words, postings, and the checksums of the images and of the lists.
_HEADER = struct.Struct("<8sIIIIII")

IMAGE = np.dtype([("id", "<u4"), ("score", "<f4"), ("text_area", "<f4"), ("norm", "<f4")])
"""`norm` is the length of the image's tf-idf vector."""


class DamagedSegmentError(NotReadyError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"Segment {path} is damaged or missing: `textuality index` rebuilds it.")


class Lists(NamedTuple):
    """Word w occurs `counts[p]` times in the image at `documents[p]`, for p from `starts[w]` on."""

    starts: Array
    documents: Array
    counts: Array


class Contents(NamedTuple):
    """What a segment is written from. Its postings are many, so they stay in narrow types."""

    images: Array
    lists: Lists

    @classmethod
    def of_bags(cls, images: Array, bags: Sequence[Bag], word_count: int) -> "Contents":
        documents = np.repeat(
            np.arange(len(bags), dtype=np.uint16), [len(bag.words) for bag in bags]
        )
        words, counts = (np.concatenate(column) for column in zip(*bags, strict=True))
        order = np.argsort(words, kind="stable")
        starts = np.append(0, np.bincount(words, minlength=word_count).cumsum())
        return cls(images, Lists(starts, documents[order], counts[order]))

    @classmethod
    def joined(cls, parts: Sequence["Contents"]) -> "Contents":
        """Returns the parts as one, in which each word's list is theirs, one after another."""
        starts = np.array([part.lists.starts for part in parts], np.int64)
        numbers = np.arange(len(parts), dtype=np.min_scalar_type(len(parts)))
        owners = np.repeat(np.tile(numbers, starts.shape[1] - 1), np.diff(starts).T.ravel())
        documents, counts = np.empty(len(owners), np.uint16), np.empty(len(owners), np.uint8)
        first = 0
        for number, (images, lists) in enumerate(parts):
            own = owners == number
            documents[own], counts[own] = lists.documents + np.uint16(first), lists.counts
            first += len(images)
        images = np.concatenate([part.images for part in parts])
        return cls(images, Lists(starts.sum(axis=0), documents, counts))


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
        self.memory = Memory(_REMEMBERED)
        """What rankings have derived from this segment. It outlasts a commit."""

    @functools.cached_property
    def lists(self) -> Lists:
        """The inverted lists. They are checked at first use: the default ranking needs none."""
        if zlib.crc32(self._lists) != self._checksums[1]:
            raise DamagedSegmentError(self.path)
        starts = np.frombuffer(self._lists, "<u4", self._words + 1)
        documents = np.frombuffer(self._lists, "<u2", self._postings, starts.nbytes)
        return Lists(
            starts,
            documents,
            np.frombuffer(self._lists, "u1", offset=starts.nbytes + documents.nbytes),
        )

    def documents_of(self, ids: Array) -> Array:
        """Returns the documents of those of some image ids that this segment holds."""
        own = self.images["id"]
        ids = ids[(ids >= own[0]) & (ids <= own[-1])]
        if not len(ids):
            return np.zeros(0, int)
        documents = np.searchsorted(own, ids.astype(np.uint32))
        return np.asarray(documents[own[documents] == ids])

    def bag(self, document: int) -> Bag:
        """Returns a document's words and counts, by one scan: there is no forward index."""
        starts, documents, counts = self.lists
        postings = np.flatnonzero(documents == document)
        return Bag(np.searchsorted(starts, postings, side="right") - 1, counts[postings])

    def contents(self, live: Array) -> Contents:
        """Returns the `live` documents, numbered anew, with their postings."""
        if live.all():
            return Contents(self.images, self.lists)
        _, documents, counts = self.lists
        kept, renumbered = live[documents], np.cumsum(live, dtype=np.uint16) - np.uint16(1)
        lists = Lists(self.live_starts(live), renumbered[documents[kept]], counts[kept])
        return Contents(self.images[live], lists)

    def live_starts(self, live: Array) -> Array:
        """Returns where each word's list would start, were only the `live` documents kept."""
        starts, documents, _ = self.lists
        return np.asarray(starts - np.searchsorted(np.flatnonzero(~live[documents]), starts))

    @classmethod
    def write(cls, folder: Path, contents: Contents) -> "Segment":
        """Writes a new segment, with its documents by id. On return the file is whole on disk."""
        assert 0 < len(contents.images) <= CAPACITY
        starts, documents, counts = contents.lists
        by_id = np.argsort(contents.images["id"], kind="stable")
        images = contents.images[by_id].tobytes()
        lists = [
            starts.astype("<u4").data,
            np.argsort(by_id).astype("<u2")[documents].data,
            counts.data,
        ]
        checksum = functools.reduce(lambda before, block: zlib.crc32(block, before), lists, 0)
        sizes = len(by_id), len(starts) - 1, len(documents)
        header = _HEADER.pack(_MAGIC, _FORMAT, *sizes, zlib.crc32(images), checksum)
        write_whole(path := folder / f"{uuid.uuid4().hex}{SUFFIX}", header, images, *lists)
        return cls(path)
