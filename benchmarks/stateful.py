"""An index against a plain model, under random changes: python -m benchmarks.stateful [--steps N]

Each file is a sign with one word, so a search for that word must give just the files that have it.
"""

import argparse
import functools
import io
import itertools
import json
import os
import random
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import sqlalchemy as sql
from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import report
from detector.word_table import SHIPPED_MODEL
from indexer.job import progress
from indexer.job.workers import NoWorkers
from textuality import Index

WORDS = ["Harbour", "Market", "Station", "Garden", "Museum", "Bakery", "Theatre", "Pharmacy"]
FOLDERS = ["a", "a/inner", "a/other", "b"]
SOURCES = ["a", "a/inner", "b"]
ANCHOR = "anchor.png"
"""Stays in each folder, since one that is emptied counts as unmounted."""
_MOST_FILES = 24


class Killed(BaseException):
    """No handler of the product takes it, so only what was committed remains."""


class Version(NamedTuple):
    word: str
    time: int
    """Unique to each write, and kept by a move."""


@functools.cache
def sign(word):
    image, data = Image.new("RGB", (200, 72), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((20, 18), word, "black", ImageFont.load_default(30))
    image.save(data, "PNG")
    return data.getvalue()


def other_model(folder):
    """Returns a copy of the shipped model with another fingerprint."""
    shutil.copytree(SHIPPED_MODEL, folder)
    settings = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(settings | {"prior_power": 1}))
    return folder


def _below(name, folder):
    return name.startswith(f"{folder}/")


class Simulation:
    """Names are relative to `root`, which `relocate` changes."""

    def __init__(self, folder, seed, database_url=None):
        self.place, self.rng, self.clock = folder, random.Random(seed), itertools.count(10**9)
        self.root, self.taken = folder / "root", Counter()
        self.models = [SHIPPED_MODEL, other_model(folder / "other-model")]
        self._open = functools.partial(Index, folder / "index", database_url=database_url)
        self.index = self._open(create=True)
        self.disk, self.unmounted = {}, set()
        self.indexed, self.ids, self.holders, self.sources = {}, {}, {}, set()
        self.barred = set()
        """Indexed names that were removed by id, and stay out until their bytes change."""
        for name in FOLDERS:
            (self.root / name).mkdir(parents=True)
            self._write(f"{name}/{ANCHOR}", self.rng.choice(WORDS))

    def run(self, steps):
        weights = {
            self.add: 5, self.overwrite: 2, self.touch: 2, self.copy: 2, self.move: 3,
            self.delete: 3, self.unmount: 2, self.remove_id: 1, self.remove_source: 1,
            self.relocate: 1, self.update: 5, self.rebuild: 0.5, self.kill: 3,
        }  # fmt: skip
        try:
            for action in self.rng.choices(list(weights), list(weights.values()), k=steps):
                self.taken[action.__name__] += 1
                action()
            self.update()
            assert not self.index.damaged()
        finally:
            self.index.close()

    # Changes to the files.

    def _is_mounted(self, name):
        return os.path.dirname(name) not in self.unmounted

    def _any_file(self):
        names = [n for n in self.disk if self._is_mounted(n) and not n.endswith(ANCHOR)]
        return self.rng.choice(sorted(names)) if names else None

    def _new_name(self):
        """Few names, so that one often comes back with other bytes."""
        folder = self.rng.choice([name for name in FOLDERS if name not in self.unmounted])
        return f"{folder}/{self.rng.randrange(8)}.png"

    def _write(self, name, word):
        self.disk[name] = version = Version(word, next(self.clock))
        (self.root / name).write_bytes(sign(word))
        os.utime(self.root / name, (version.time, version.time))

    def add(self):
        if len(self.disk) < _MOST_FILES:
            self._write(self._new_name(), self.rng.choice(WORDS))

    def overwrite(self):
        if name := self._any_file():
            self._write(name, self.rng.choice(WORDS))

    def touch(self):
        if name := self._any_file():
            self._write(name, self.disk[name].word)

    def copy(self):
        if name := self._any_file():
            self._write(self._new_name(), self.disk[name].word)

    def move(self):
        if name := self._any_file():
            (self.root / name).rename(self.root / (target := self._new_name()))
            self.disk[target] = self.disk.pop(name)

    def delete(self):
        if name := self._any_file():
            (self.root / name).unlink()
            del self.disk[name]

    def unmount(self):
        """Leaves a folder empty, or brings its files back."""
        name = self.rng.choice(["a/inner", "a/other"])
        path, away = self.root / name, self.place / name.replace("/", "-")
        if name in self.unmounted:
            path.rmdir()
            away.rename(path)
        else:
            path.rename(away)
            path.mkdir()
        self.unmounted ^= {name}

    # Commands.

    def remove_id(self):
        if names := sorted(self.indexed.keys() - self.barred):
            self.barred.add(name := self.rng.choice(names))
            assert self.index.remove(self.ids.pop(name)) == 1
            self._check()

    def remove_source(self):
        if self.sources:
            source = self.rng.choice(sorted(self.sources))
            gone = {other for other in self.sources if _below(f"{other}/", source)}
            self.index.remove(self.root / source)
            self.sources -= gone
            for name in list(self.indexed):
                self.holders[name] -= gone
                if not self.holders[name]:
                    self._forget(name)
            self._check()

    def relocate(self):
        if any(self._is_mounted(name) and name in self.disk for name in self.indexed):
            old, self.root = self.root, self.root.rename(self.place / f"root-{next(self.clock)}")
            self.index.relocate(old, self.root)
            self._check()

    def update(self, named=None):
        named = self._some_sources() if named is None else named
        read = set(self._shown().values())
        done = self._job(named)
        self._expect(named)
        self._check()
        assert done.stages.get("read", 0) <= len(set(self._shown().values()) - read)
        listed = named or self.sources
        away = [name for name in self.indexed if not self._is_mounted(name)]
        if any(_below(name, source) for name in away for source in listed):
            assert done.incomplete
        elif not self.unmounted:
            assert not done.incomplete, done.warnings
            assert self.index.status()["pending"] == 0

    def rebuild(self):
        if not self.unmounted:
            self.update([])
            self._job([], self.rng.choice(self.models))
            self._check()

    def kill(self):
        """Ends jobs at random statements. Each commits all the time, and the last one ends."""
        rebuilding = not self.unmounted and self.rng.random() < 0.3
        if rebuilding:
            self.update([])
        named = [] if rebuilding else self._some_sources()
        before, ids = self._shown(), dict(self.ids)
        model = self.rng.choice(self.models) if rebuilding else None
        seen = []
        for _ in range(3):
            try:
                with self._killed_at(self.rng.randrange(400 if rebuilding else 120)):
                    self._job(named, model)
            except Killed:
                self.taken["jobs killed"] += 1
                self.index.close()
                self.index = self._open()
            seen.append(self._answers())
        self._job(named)
        self._expect(named)
        self._check()
        after = self._shown()
        for found, words, pending in seen:
            for name, word in before.items() & after.items():
                assert (found[name], words[name]) == (ids[name], word) or name not in self.ids
            assert all(word in (before.get(n), after.get(n)) for n, word in words.items())
            assert pending or found.keys() == words.keys()

    def _some_sources(self):
        return self.rng.sample(SOURCES, self.rng.randrange(3))

    def _job(self, named, model=None):
        self.index.model = model
        paths = [self.root / name for name in named]
        return self.index.add(*paths, workers=NoWorkers(), read=True, rebuild=bool(model))

    @contextmanager
    def _killed_at(self, statement):
        count, engine = itertools.count(), self.index.store.engine

        def trip(*_):
            if next(count) == statement:
                raise Killed

        for event in ("before_execute", "commit"):
            sql.event.listen(engine, event, trip)
        try:
            with mock.patch.multiple(progress, FIRST_COMMIT_SECONDS=-1, COMMIT_SECONDS=-1):
                yield
        finally:
            for event in ("before_execute", "commit"):
                sql.event.remove(engine, event, trip)

    # The model.

    def _shown(self):
        return {name: v.word for name, v in self.indexed.items() if name not in self.barred}

    def _forget(self, name):
        self.barred.discard(name)
        for table in (self.indexed, self.ids, self.holders):
            table.pop(name, None)

    def _expect(self, named):
        """Changes the model as a whole job on these sources, or on all, changes the index."""
        self.sources |= set(named)
        listed = named or sorted(self.sources)
        present = {name: v for name, v in sorted(self.disk.items()) if self._is_mounted(name)}
        met = {n: {s for s in listed if _below(n, s)} for n in present}
        for name in filter(met.get, present):
            left = [old for old, v in self.indexed.items() if v == present[name]]
            if name not in self.indexed and (old := [n for n in left if n not in present]):
                self._rename(old[0], name)
            if name in self.barred and self.indexed[name].word != present[name].word:
                self.barred.remove(name)
            self.indexed[name] = present[name]
            self.holders[name] = self.holders.get(name, set()) | met[name]
        for name in self.indexed.keys() - present.keys():
            if self._is_mounted(name) and any(_below(name, source) for source in listed):
                self._forget(name)

    def _rename(self, old, new):
        self.indexed[new] = self.indexed[old]
        if old in self.barred:
            self.barred.add(new)
        else:
            self.ids[new] = self.ids[old]
        self._forget(old)

    def _answers(self):
        """Returns the id of each name, the word that finds each name, and what is pending."""

        def names(hits):
            found = [str(Path(hit["uri"]).relative_to(self.root)) for hit in hits]
            assert len(set(found)) == len(found), found
            return found

        hits = self.index.search(limit=0)
        ids = dict(zip(names(hits), (hit["id"] for hit in hits), strict=True))
        pairs = [(n, word) for word in WORDS for n in names(self.index.search(word, limit=0))]
        assert len(dict(pairs)) == len(pairs)
        return ids, dict(pairs), self.index.status()["pending"]

    def _check(self):
        ids, words, _ = self._answers()
        assert words == self._shown(), words.items() ^ self._shown().items()
        assert ids.keys() == words.keys()
        assert self.ids.items() <= ids.items(), self.ids.items() - ids.items()
        self.ids = ids


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        simulation = Simulation(Path(folder).resolve(), given.seed)
        simulation.run(given.steps)
    print(dict(simulation.taken))
    report("steps in which the index agreed with the model", given.steps)


if __name__ == "__main__":
    main()
