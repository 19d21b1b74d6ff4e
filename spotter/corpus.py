"""The pages that one model has seen, as a query looks into them."""

import copy
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.queries import batches
from indexer.store import Store
from spotter import patches, stored, upkeep, volume
from spotter.files import DERIVED
from spotter.grid import Grid
from spotter.model import load_model
from spotter.patches import Patches, Voters
from spotter.volume import Volume

_CACHED_FRAMES = 2_500_000
"""About 220 MB."""


class GridCache:
    """The grids that were used last, by image and content."""

    def __init__(self) -> None:
        self._grids: OrderedDict[tuple[int, int], Grid] = OrderedDict()
        self._frames, self._lock = 0, threading.Lock()

    def grids(
        self, connection: sql.Connection, contents: dict[int, int]
    ) -> Iterator[tuple[int, Grid]]:
        with self._lock:
            held = {key[0]: self._grids[key] for key in contents.items() if key in self._grids}
            for image in held:
                self._grids.move_to_end((image, contents[image]))
        yield from held.items()
        for image, grid in stored.grids(connection, contents.keys() - held.keys()):
            with self._lock:
                self._frames += len(grid.words) * ((image, contents[image]) not in self._grids)
                self._grids[image, contents[image]] = grid
                while self._frames > _CACHED_FRAMES:
                    self._frames -= len(self._grids.popitem(last=False)[1].words)
            yield image, grid


class Corpus:
    """One commit's pages. Those that no volume on disk holds yet get one in memory."""

    def __init__(
        self, connection: sql.Connection, store: Store, name: str, before: "Corpus | None"
    ) -> None:
        self.model = load_model(store.models / name)
        self.images, self._contents = stored.pages(connection, name)
        self.cache: GridCache = before.cache if before else GridCache()
        volumes = [v for v in before.volumes if not v.path] if before else []
        volumes += volume.volumes_in(store.folder / DERIVED / name)
        missing = self.images[volume.current(volumes, self.images, self._contents)[1]]
        for batch in batches(missing.tolist(), upkeep.BATCH):
            leaves = upkeep.leaves_of(connection, self.model, self.contents(batch))
            volumes.append(Volume(b"".join(volume.volume_bytes(list(leaves)))))
        serving = volume.current(volumes, self.images, self._contents)[0]
        self.volumes: list[Volume] = [
            v for v, own in zip(volumes, serving, strict=True) if own.any()
        ]
        self.serving = [own for own in serving if own.any()]

    def contents(self, images: list[int]) -> dict[int, int]:
        found = self._contents[np.searchsorted(self.images, images)].tolist()
        return dict(zip(images, found, strict=True))

    @cached_property
    def counts(self) -> Array:
        """Each term's postings."""
        return np.diff(sum((v.starts for v in self.volumes), np.zeros(volume.TERMS + 1, int)))

    @cached_property
    def pages(self) -> Array:
        """Of `volume.PAGE`, in the order of `images`."""
        own = (v.pages[serving] for v, serving in zip(self.volumes, self.serving, strict=True))
        pages = np.concatenate([np.zeros(0, volume.PAGE), *own])
        return pages[np.argsort(pages["image"])]


class Scope:
    """The part of a corpus that one query looks into, within its transaction."""

    def __init__(self, corpus: Corpus, connection: sql.Connection) -> None:
        self.corpus, self.model, self._connection = corpus, corpus.model, connection
        self._wanted = corpus.serving

    def __len__(self) -> int:
        return sum(map(np.count_nonzero, self._wanted))

    def narrowed(self, test: Callable[[Array], Array]) -> "Scope":
        """Returns the pages whose image ids pass `test`."""
        scope, pairs = copy.copy(self), zip(self.corpus.volumes, self._wanted, strict=True)
        scope._wanted = [wanted & test(one.pages["image"]) for one, wanted in pairs]
        return scope

    def grids(self, images: Iterable[int]) -> Iterator[tuple[int, Grid]]:
        """Yields the grids of some of the corpus's images, in any order."""
        return self.corpus.cache.grids(self._connection, self.corpus.contents(list(images)))

    def patches(
        self, ballots: Callable[[Array], Voters], budget: int, *, letters: bool = False
    ) -> Patches:
        """`ballots` is given each term's count of postings, if there is too much to decode."""
        return patches.candidates(
            self.corpus.volumes,
            self._wanted,
            lambda: ballots(self.corpus.counts),
            budget,
            letters=letters,
        )
