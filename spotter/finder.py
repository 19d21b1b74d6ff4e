"""Spotting in one index: every kind of query, training and verdicts, for every interface."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sql

from detector.common.arrays import Array
from detector.common.errors import ImageError, NotReadyError, TextualityError, TooLargeError
from detector.common.geometry import check_box
from indexer.catalog.schema import images
from indexer.filters import among, place_filters
from indexer.job.stages import stage_model
from indexer.job.work import process_page
from indexer.job.workers import NoWorkers, Workers
from indexer.pending import pending
from indexer.query import Query
from indexer.records import record
from indexer.segments.snapshot import Snapshot
from indexer.store import Store
from spotter import alphabet, example, feedback, hands, listing, stored, strings, verdicts
from spotter.annotations import read_annotations
from spotter.corpus import Corpus, Scope
from spotter.example import Example
from spotter.files import STAGE
from spotter.hands import Hands
from spotter.listing import Entry
from spotter.matching import DEPTH, Spotted
from spotter.rows import MAX_LETTERS, MAX_WORDS, Box, Judgement, SpotList, SpotOptions, Verdict
from spotter.strings import UnspellableError
from spotter.zooming import best_zoomed

if TYPE_CHECKING:
    from detector.decoding.inputs import ImageLike


class _QueryRun:
    """One query, within one state of the index."""

    def __init__(
        self,
        store: Store,
        state: tuple[sql.Connection, Snapshot],
        corpora: list[Corpus],
        options: SpotOptions,
    ) -> None:
        (self.connection, self.snapshot), self._folder, self.options = state, store.folder, options
        self.scopes = [Scope(corpus, self.connection) for corpus in corpora]
        self.count = max(DEPTH, options.offset + options.limit)
        self.passed_over = 0
        """The pages of an older model, which cannot answer this query."""
        self._inside = place_filters(self.connection, self.snapshot, options.folder)
        self.narrow(self._listed)

    def _listed(self, ids: Array) -> Array:
        table = np.array(ids, [("id", int)])
        return np.asarray(
            np.all([np.ones(len(ids), bool), *(test(table) for test in self._inside)], 0)
        )

    def narrow(self, test: Callable[[Array], Array]) -> None:
        self.scopes = [own for scope in self.scopes if len(own := scope.narrowed(test))]

    def entries(
        self, query: str, search: Callable[[Scope], Spotted | None], text: str | None = None
    ) -> list[Entry]:
        """Returns the hits of one word. `search` gives None where it cannot answer."""
        marks, entries = verdicts.marks_of(self.connection, self._folder, query), []
        for scope in () if self.options.accepted else self.scopes:
            if (found := search(scope)) is not None:
                entries += listing.spotted(feedback.reordered(scope, found, marks), query)
        if text is not None and self.options.printed and not self.options.accepted:
            read = Query(text=text, folder=self.options.folder, limit=self.count)
            entries += listing.printed(self.connection, self.snapshot, read, query)
        listed = self._listed(np.array([mark.image for mark in marks], int))
        marks = [mark for mark, kept in zip(marks, listed, strict=True) if kept]
        return [
            entry._replace(text=text)
            for entry in listing.ranked(entries, marks)
            if entry.verdict == "accepted" or not self.options.accepted
        ]

    def page(self, entries: list[Entry], query: str) -> SpotList:
        options = self.options
        waiting = pending(self.connection, self.snapshot, "*" if options.printed else STAGE)
        own = entries[options.offset :][: options.limit]
        return SpotList(
            listing.rows(self.connection, self.snapshot, own), waiting + self.passed_over, query
        )


class Finder:
    """Keeps what it has loaded for as long as the index stays the same. Threads may share it.

    `lent` is another index, or a file of one, whose trained hands serve here too.
    """

    def __init__(
        self, store: Store, workers: Workers | None = None, lent: Path | None = None
    ) -> None:
        self._store, self._workers, self._lent = store, workers or NoWorkers(), lent
        self._corpora: dict[str, Corpus] = {}
        self._snapshot: Snapshot | None = None
        self._loading = threading.Lock()
        self._loaded_hands = functools.lru_cache(maxsize=2)(
            lambda corpus, files, _: Hands(files, corpus)
        )

    def by_strings(self, texts: Sequence[str], options: SpotOptions) -> SpotList:
        words = {alphabet.folded(text): text for text in texts}
        if not 0 < len(words) <= MAX_WORDS:
            raise TextualityError(f"Give from 1 to {MAX_WORDS} words to spot.")
        if not all(0 < len(word) <= MAX_LETTERS for word in words):
            raise TextualityError(f"A word to spot has from 1 to {MAX_LETTERS} letters or digits.")
        with self._running(options) as run:
            found = []
            # The longest is likely the rarest, so its pages are where the others are sought.
            for word in sorted(words, key=len, reverse=True):
                found.append(self._by_string(run, word, words[word]))
                if options.together:
                    run.narrow(among(np.array([entry.image for entry in found[-1]], int)))
            return run.page(listing.merged(found, options.together), next(iter(words)))

    def _by_string(self, run: _QueryRun, word: str, text: str) -> list[Entry]:
        refusals: dict[Scope, UnspellableError] = {}

        def search(scope: Scope) -> Spotted | None:
            files = tuple(hands.hand_files(self._store.folder, self._lent))
            own = self._loaded_hands(
                scope.corpus, files, tuple(f.stat().st_mtime_ns for f in files)
            )
            try:
                return strings.spot(scope, own, text, run.count)
            except UnspellableError as error:
                refusals[scope] = error
                return None

        entries = run.entries(word, search, text)
        if refusals and len(refusals) == len(run.scopes) and not run.options.printed:
            raise next(iter(refusals.values()))
        run.passed_over = max(run.passed_over, sum(map(len, refusals)))
        return entries

    def by_example(self, crop: "ImageLike", options: SpotOptions) -> SpotList:
        from detector.decoding.inputs import plain_image
        from spotter.crop import examples_at, fingerprint, guessed_examples

        crop = plain_image(crop)
        with self._running(options) as run:
            name = verdicts.EXAMPLE + self._task(fingerprint, crop)

            def search(scope: Scope) -> Spotted:
                def at(zooms: Array) -> list[Example]:
                    task = functools.partial(examples_at, scope.model, zooms.tolist(), None)
                    with suppress(ImageError, TooLargeError):
                        return list(self._task(task, crop))
                    return []

                guesses = self._task(functools.partial(guessed_examples, scope.model), crop)
                return example.spot(scope, best_zoomed(scope, guesses, at), run.count)

            return run.page(run.entries(name, search), name)

    def by_box(self, image: int, box: Box, options: SpotOptions) -> SpotList:
        with self._running(options) as run:
            hit, part = record(run.connection, run.snapshot, image)
            check_box(box, hit["width"], hit["height"])
            corpora = self._current(run.connection, run.snapshot)
            if not (home := next((own for own in corpora if image in own.images), None)):
                raise NotReadyError(f"Image {image} awaits `textuality index --spot`.")
            [(_, grid)] = Scope(home, run.connection).grids([image])

            def search(scope: Scope) -> Spotted:
                own: Example | None = (
                    example.example_in(grid, box) if scope.corpus is home else None
                )
                if own is None:
                    from spotter.crop import examples_at

                    at = functools.partial(examples_at, scope.model, [grid.zoom.tolist()], box)
                    [own] = self._task(at, part, part.page)
                return example.spot(scope, own, run.count)

            name = f"{verdicts.EXAMPLE}{image}:{','.join(map(str, box))}"
            return run.page(run.entries(name, search), name)

    def train(self, annotation_files: Sequence[Path]) -> tuple[int, int]:
        """Returns how many annotations were used, and how many there were.

        The hand is kept in this index, and a failure changes nothing.
        """
        annotations = read_annotations(annotation_files)
        with self._running(SpotOptions()) as run:
            corpora = [scope.corpus for scope in run.scopes]
            hand, used = hands.learned(run.connection, corpora, annotations)
        hands.keep(hand, self._store.folder)
        return used, len(annotations)

    def judge(self, query: str, image: int, box: Box, verdict: Verdict | None) -> None:
        """Keeps a verdict on a hit of the query of this name, or for None takes it back."""
        name = query if query.startswith(verdicts.EXAMPLE) else alphabet.folded(query)
        if not 0 < len(name) <= MAX_LETTERS or verdict not in ("accepted", "rejected", None):
            raise TextualityError("A verdict is accepted or rejected, for the `query` of a hit.")
        with self._store.reading() as (connection, snapshot):
            hit, _ = record(connection, snapshot, image)
            digest = connection.scalar(sql.select(images.c.digest).where(images.c.id == image))
        check_box(box, hit["width"], hit["height"])
        verdicts.record(
            self._store.folder, verdicts.Mark(name, image, (digest or b"").hex(), box, verdict)
        )

    def judgements(self) -> list[Judgement]:
        with self._store.reading() as (connection, _):
            return list(verdicts.exported(connection, self._store.folder))

    def _task(self, task: Callable[..., Any], source: Any, page: int = 1) -> Any:
        return self._workers.call(functools.partial(process_page, task), (source, page))

    @contextmanager
    def _running(self, options: SpotOptions) -> Iterator[_QueryRun]:
        with self._store.reading() as state:
            yield _QueryRun(self._store, state, self._current(*state), options)

    def _current(self, connection: sql.Connection, snapshot: Snapshot) -> list[Corpus]:
        with self._loading:
            if self._snapshot is not snapshot:
                if stage_model(connection, STAGE) is None:
                    raise NotReadyError(
                        "This index was built without --spot: run `textuality index --spot` first."
                    )
                self._corpora = {
                    name: Corpus(connection, self._store, name, self._corpora.get(name))
                    for name in stored.models(connection)
                }
                self._snapshot = snapshot
            return list(self._corpora.values())
