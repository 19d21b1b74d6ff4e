"""The annotated hands of an index: their files, their training, and whose each page is."""

import re
from collections.abc import Sequence
from pathlib import Path

import filelock
import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import NotFoundError, NotReadyError, TextualityError
from spotter import hand, styles
from spotter.annotations import Annotation
from spotter.corpus import Corpus, Scope
from spotter.files import HAND, LOCK
from spotter.hand import Hand
from spotter.samples import PageFinder, sample
from spotter.speller import Speller

_COMPARED = 64
_FURTHER = re.compile(r"spotter-(\d+)\.npz")


def _number(path: Path) -> int:
    return int(found[1]) if (found := _FURTHER.fullmatch(path.name)) else int(path.name == HAND)


def _own_files(folder: Path) -> list[Path]:
    return sorted(filter(_number, folder.glob("spotter*.npz")), key=_number)


def hand_files(index: Path, lent: Path | None) -> list[Path]:
    """Returns the files of the hands in another index or file, then those of the index itself."""
    others = [] if lent is None else _own_files(lent) if lent.is_dir() else [lent]
    if lent is not None and not (others and others[0].exists()):
        raise NotFoundError(f"There is no trained spotter at {lent}.")
    return list(dict.fromkeys([*others, *_own_files(index)]))


class Hands:
    def __init__(self, files: Sequence[Path], corpus: Corpus) -> None:
        self.spellers = [Speller(Hand.load(path), corpus.model) for path in files]
        for path, speller in zip(files, self.spellers, strict=True):
            if speller.hand.network != corpus.model.network_name:
                raise TextualityError(
                    f"The spotter {path} was trained on an index from another release of "
                    "Textuality: remove it, and run `textuality train spotter` on this one."
                )
        self._corpus = corpus
        # Each page's distance from each hand, where 1 is as far as the hand reaches. One of
        # format 1 does not know its pages, and takes those that no other claims.
        self._distances = np.full((len(files), len(corpus.images)), 0.999)
        for number, speller in enumerate(self.spellers):
            if len(known := speller.hand.styles):
                known = known[:: len(known) // _COMPARED + 1]
                away = styles.distances(corpus.pages["style"], np.vstack([known, known.mean(0)]))
                self._distances[number] = away.min(axis=1) / styles.reach_of(known)
                self._distances[number, np.isin(corpus.pages["content"], speller.hand.contents)] = 0
            # Of two that were shown a page, the later takes it.
            self._distances[number] -= 1e-5 * number

    def shared_out(self, text: str, every: bool) -> list[tuple[Speller, str, Array]]:
        """Returns the hands that can spell a word, with its letters and the images that each takes.

        A page goes to the most alike if it is alike enough or, with `every`, in any case.
        """
        spelt = {n: letters for n, s in enumerate(self.spellers) if (letters := s.letters(text))}
        if not spelt:
            return []
        away = self._distances[list(spelt)]
        owners = np.where(every | (away.min(axis=0) < 1), away.argmin(axis=0), -1)
        return [
            (self.spellers[number], letters, self._corpus.images[owners == place])
            for place, (number, letters) in enumerate(spelt.items())
        ]


def learned(
    connection: sql.Connection, corpora: Sequence[Corpus], annotations: Sequence[Annotation]
) -> tuple[Hand, int]:
    """Returns the hand that the annotations show, and how many of them were of use."""
    find = PageFinder(connection)
    named = {key: find(*key) for key in {(a.image, a.page) for a in annotations}}
    ids = [row.id for row in named.values()]
    if not corpora:
        raise NotReadyError("No page is ready for spotting: run `textuality index --spot`.")
    corpus = max(corpora, key=lambda own: np.isin(ids, own.images).sum())
    pages = corpus.pages[np.isin(corpus.images, ids)]
    grids = dict(Scope(corpus, connection).grids(pages["image"].tolist()))
    samples = [
        found
        for annotation in annotations
        if (row := named[annotation.image, annotation.page]).id in grids
        if (found := sample(annotation, grids[row.id], (row.width, row.height)))
    ]
    letters = sum(len(one.letters) for one in samples)
    if 2 * len(samples) < len(annotations) or letters < hand.LEAST_LETTERS:
        raise TextualityError(
            f"Only {len(samples)} of {len(annotations)} annotations lie on indexed writing. "
            f"Training needs most of them to, with {hand.LEAST_LETTERS} letters in all: "
            "check their coordinates, and run `textuality index --spot`."
        )
    return hand.learn(samples, corpus.model, pages), len(samples)


def keep(new: Hand, index: Path) -> None:
    """Saves a hand, in place of those that were learned from none but its own pages."""
    with filelock.FileLock(index / LOCK):
        files = _own_files(index)
        theirs = {path: Hand.load(path).contents for path in files}
        replaced = [p for p, own in theirs.items() if len(own) and np.isin(own, new.contents).all()]
        fresh = index / (f"spotter-{_number(files[-1]) + 1}.npz" if files else HAND)
        new.save(replaced[0] if replaced else fresh)
        for path in replaced[1:]:
            path.unlink()
