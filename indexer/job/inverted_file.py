"""One model's segments as the writer sees them, with the images that await the next commit."""

from pathlib import Path

import numpy as np

from detector.common.arrays import Array
from detector.summary import Summary
from detector.word_table import Bag, WordTable
from indexer.catalog.queries import batches
from indexer.segments.merging import next_merge
from indexer.segments.segment import CAPACITY, IMAGE, Contents, Segment
from indexer.segments.snapshot import Masked


class InvertedFile:
    def __init__(self, folder: Path, word_table: WordTable, segments: list[Masked]) -> None:
        self._folder, self.word_table, self.segments = folder, word_table, segments
        self.buffered: dict[int, Summary] = {}

    def mask(self, ids: Array) -> None:
        """Deletes images from the segments. Those that are still buffered stay."""
        if len(ids):
            masked = (segment.without(ids) for segment in self.segments)
            self.segments = [segment for segment in masked if segment.size]

    def summary(self, image: int, width: int, height: int) -> Summary | None:
        """Returns what was stored for an image of that size, or None if it is not here."""
        if image in self.buffered:
            return self.buffered[image]
        for masked in self.segments:
            for document in masked.segment.documents_of(np.array([image])):
                if masked.live[document]:
                    row, (words, counts) = (
                        masked.segment.images[document],
                        masked.segment.bag(document),
                    )
                    bag = Bag(words.astype(np.uint16), counts)
                    score, area, norm = row[["score", "text_area", "norm"]].tolist()
                    return Summary(width, height, score, area, norm, bag)
        return None

    def held(self, size: int) -> Array:
        """Returns a bool for each id below `size`: whether a segment holds that image."""
        held = np.zeros(size, bool)
        for masked in self.segments:
            held[masked.segment.images["id"][masked.live]] = True
        return held

    def write(self) -> None:
        """Writes the buffered images as segments, and merges small ones. Nothing names them yet."""
        for batch in batches(self.buffered.items(), CAPACITY):
            table = np.array([(i, s.score, s.text_area, s.norm) for i, s in batch], IMAGE)
            bags = [summary.bag for _, summary in batch]
            self._add(Contents.of_bags(table, bags, self.word_table.indexed_count))
        self.buffered = {}
        while merged := next_merge(self.segments):
            self._add(Contents.joined([m.segment.contents(m.live) for m in merged]))
            self.segments = [masked for masked in self.segments if masked not in merged]

    def _add(self, contents: Contents) -> None:
        self.segments.append(Masked(Segment.write(self._folder, contents)))
