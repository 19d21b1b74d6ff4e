"""Keeps an index's volumes and adapters in step with its grids.

All that it writes can be made again, and a reader makes up for what is missing, so no order of
writes and no crash gives a wrong answer.
"""

import io
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.disk import write_whole
from indexer.store import Store
from spotter import adaptation, stored, styles, volume
from spotter.files import DERIVED
from spotter.model import SpotterModel, load_model
from spotter.volume import CAPACITY, Leaf

MIXED = 0
"""The group of the pages whose hand is on too few others."""
BATCH = 512
_LEAST_PAGES, _GROWTH, _MOST_WASTE = 3, 1.5, 0.3


class Group(NamedTuple):
    """Pages that look alike, and what was learned from so many of them."""

    style: Array
    learned_from: int
    adapter: adaptation.Adapter


def leaves_of(
    connection: sql.Connection,
    model: SpotterModel,
    contents: dict[int, int],
    group: int = MIXED,
    adapter: adaptation.Adapter = (),
) -> Iterator[Leaf]:
    """Yields a leaf for each image that is a key of `contents`."""
    for image, grid in stored.grids(connection, contents):
        reads = model.reads and len(grid.words)
        read = adaptation.decoded(adapter, grid, model.lexicon) if reads else None
        yield Leaf.of(image, contents[image], group, grid, read)


class _Keeper:
    def __init__(self, connection: sql.Connection, model: SpotterModel, folder: Path) -> None:
        self._connection, self._model, self._folder = connection, model, folder
        self._images, self._contents = stored.pages(connection, folder.name)
        self._groups: dict[int, Group] = {}
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob("*.npz"):
            with suppress(ValueError, EOFError, zipfile.BadZipFile), np.load(path) as saved:
                style, count, *adapter = saved.values()
                self._groups[int(path.stem)] = Group(style, int(count), adapter)
        self._look()

    def _look(self) -> None:
        self._volumes = volume.volumes_in(self._folder)
        self._serving, self._missing = volume.current(self._volumes, self._images, self._contents)

    def run(self) -> None:
        while self._missing.any():
            self._add(self._images[self._missing][:BATCH])
            self._merge()
        self._merge()

    def _add(self, images: Array) -> None:
        own = (v.pages[serving] for v, serving in zip(self._volumes, self._serving, strict=True))
        known = np.concatenate([np.zeros(0, volume.PAGE), *own])
        leaves: list[Leaf] = []
        for number, new in self._grouped(images, known).items():
            members = np.union1d(new, known["image"][known["group"] == number])
            group = self._groups.get(number, Group(np.zeros(styles.STYLE), 0, ()))
            wanted = min(len(members), adaptation.MOST_PAGES)
            if self._model.reads and wanted >= _GROWTH * group.learned_from:
                group, new = self._learn(number, members, wanted), members
            contents = self._contents[np.searchsorted(self._images, new)]
            pages = dict(zip(new.tolist(), contents.tolist(), strict=True))
            leaves += leaves_of(self._connection, self._model, pages, number, group.adapter)
        self._write(leaves)

    def _grouped(self, images: Array, known: Array) -> dict[int, Array]:
        """Returns each group's new pages. Those of a new hand leave `known`'s mixed group."""
        if not self._model.reads:
            return {MIXED: images}
        looks = {i: styles.style_of(g) for i, g in stored.grids(self._connection, images.tolist())}
        mixed = np.flatnonzero(known["group"] == MIXED)[-BATCH:]
        own = np.vstack([[looks[image] for image in images.tolist()], known["style"][mixed]])
        numbers = np.full(len(own), MIXED)
        if hands := [number for number in self._groups if number != MIXED]:
            away = styles.distances(own, np.array([self._groups[hand].style for hand in hands]))
            numbers = np.where(
                away.min(axis=1) < styles.ALIKE, np.take(hands, away.argmin(1)), MIXED
            )
        left = np.flatnonzero(numbers == MIXED)
        first = max([*self._groups, known["group"].max(initial=MIXED)]) + 1
        for number, members in enumerate(styles.clusters(own[left]), first):
            if len(members) >= _LEAST_PAGES:
                numbers[left[members]] = number
        known["group"][mixed] = numbers[len(images) :]
        moved = (np.arange(len(own)) < len(images)) | (numbers != MIXED)
        images, numbers = np.append(images, known["image"][mixed])[moved], numbers[moved]
        return {number: images[numbers == number] for number in np.unique(numbers).tolist()}

    def _learn(self, number: int, members: Array, count: int) -> Group:
        chosen = members[np.linspace(0, len(members) - 1, count).astype(int)].tolist()
        grids = [grid for _, grid in sorted(stored.grids(self._connection, chosen))]
        style = np.mean([styles.style_of(grid) for grid in grids], axis=0)
        group = self._groups[number] = Group(
            style, count, adaptation.adapt(grids, self._model.lexicon)
        )
        np.savez(buffer := io.BytesIO(), style, count, *group.adapter)
        write_whole(self._folder / f"{number}.npz", buffer.getvalue())
        return group

    def _write(self, leaves: list[Leaf]) -> None:
        last = max((int(one.path.stem) for one in self._volumes if one.path), default=0)
        write_whole(self._folder / f"{last + 1:010}{volume.SUFFIX}", *volume.volume_bytes(leaves))
        self._look()

    def _merge(self) -> None:
        """Joins the newest volumes while they are of a size, and rewrites the wasteful ones."""
        chosen: list[tuple[volume.Volume, Array]] = []
        rows = 0
        for one, serving in reversed(list(zip(self._volumes, self._serving, strict=True))):
            size = int(one.pages["rows"][serving].sum())
            fits = rows + size <= CAPACITY and (not chosen or size <= 2 * rows)
            if serving.any() and (
                fits or (size < (1 - _MOST_WASTE) * one.size and rows < CAPACITY)
            ):
                chosen.append((one, serving))
                rows += size
        if len(chosen) > 1 or any(serving.mean() < 1 - _MOST_WASTE for _, serving in chosen):
            self._write([leaf for one, serving in chosen[::-1] for leaf in one.leaves(serving)])
        used = {
            v.path for v, serving in zip(self._volumes, self._serving, strict=True) if serving.any()
        }
        for path in set(self._folder.glob(f"*{volume.SUFFIX}*")) - used:
            path.unlink()


def keep_up(connection: sql.Connection, store: Store, names: list[str] | None = None) -> None:
    """Adapts to the new grids of these models, or of all, and files them. For the writer only."""
    root, every = store.folder / DERIVED, stored.models(connection)
    for name in names or every:
        _Keeper(connection, load_model(store.models / name), root / name).run()
    for folder in root.glob("spot-*"):
        if folder.name not in every:
            shutil.rmtree(folder)
