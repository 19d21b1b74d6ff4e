"""From parts of files to a task's result for each page, in workers that may crash."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from detector.common.errors import ImageError, TextualityError, cause
from detector.decoding.formats import NeedsInstallError, looks_like_media
from indexer.job.workers import CrashError, Workers, renew_deadline
from indexer.sources import locations, parts
from indexer.sources.fetching import Fetcher
from indexer.sources.parts import Part, SkippedMember
from indexer.sources.selection import SkippedError, awaits_extra

if TYPE_CHECKING:
    from detector.decoding.document import Document
    from detector.decoding.inputs import ImageLike
    from detector.decoding.picture import Picture

T = TypeVar("T")
_DIGESTS_AT_ONCE, _SKIPPED_AT_ONCE = 32, 1000
_MOST_WORKERS_FED = 16
"""More workers than this read an object store faster than one process can for them."""


class Failure(NamedTuple):
    error: str
    may_pass: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """An error of the job as a whole, such as a missing extra, is no failure of one image."""
        if isinstance(error, TextualityError) and not isinstance(error, ImageError):
            raise error
        lasts = isinstance(error, ImageError) and not isinstance(error, NeedsInstallError)
        return cls(cause(error), not lasts)


class Page(NamedTuple, Generic[T]):
    part: Part
    pages: int
    result: T | Failure
    taken: str | None = None
    time: float | None = None


class Outcome(NamedTuple, Generic[T]):
    part: Part
    pages: list[Page[T]]
    rest: list[Part]
    """An archive's members or a long document's later pages, for other workers to share."""
    skipped: tuple[SkippedMember, ...] = ()
    """The name of each member of an archive that is no image, and why. "" is the file itself."""
    checksum: int = 0
    """Of the whole file, in its first outcome."""
    final: bool = False
    """Whether this is the last outcome of a part that the caller gave."""
    is_first: bool = False
    """Whether this is the first outcome of a file, a member or a span of pages."""
    unpacked: bool = False
    """Whether this is a member's first outcome, and no `rest` has announced that member."""

    @classmethod
    def failed(cls, part: Part, error: Exception) -> "Outcome[T]":
        part = part._replace(data=None)
        if isinstance(error, SkippedError) or (not part.page and awaits_extra(str(error))):
            return cls(part, [], [], ((part.member, cause(error)),))
        return cls(part, [Page(part._replace(page=part.page or 1), 1, Failure.of(error))], [])


class PriorWork(Protocol):
    """What the caller has already, so that it is not done again. Asked in the caller's thread."""

    def is_wanted(self, part: Part) -> bool:
        """Whether a member or a span of pages needs any outcome."""

    def known(self, whole: list[Part]) -> list[bool]:
        """For files and members with their digests, whether those bytes have been processed.

        Such a part is not decoded: its outcome has no pages, and `part.known` is set.
        """


class _DocumentCache(threading.local):
    """The last document of several pages stays open, as opening it takes time for each of them."""

    def __init__(self) -> None:
        self._open: dict[tuple[object, ...], Document] = {}
        self._closing = ExitStack()
        self.content: Path | bytes = b""

    @contextmanager
    def document(self, part: Part) -> Iterator["Document"]:
        from detector.decoding.document import open_document

        if (file := part[:3]) not in self._open or not part.page:
            self._clear()
            self.content = parts.content(part)
            self._open[file] = self._closing.enter_context(open_document(self.content))
        try:
            yield self._open[file]
        finally:
            if self._open[file].page_count == 1:
                self._clear()

    def _clear(self) -> None:
        self._open.clear()
        self.content = b""
        self._closing.close()


_documents = _DocumentCache()


def _page(task: Callable[["Picture"], T], document: "Document", part: Part) -> Page[T]:
    renew_deadline()
    try:
        picture = document.page(part.page)
        renew_deadline(picture.width * picture.height)
        return Page(part, document.page_count, task(picture), picture.taken, picture.time)
    except Exception as error:
        return Page(part, document.page_count, Failure.of(error))


def _spans(part: Part, numbers: range, size: int) -> list[Part]:
    return [part._replace(page=n, span=min(size, numbers.stop - n)) for n in numbers[::size]]


def process(task: Callable[["Picture"], T] | None, part: Part) -> Outcome[T]:
    """Runs `task` on the first pages of a part. Without a task, every page is left to `rest`."""
    try:
        if isinstance(part.data, Exception):
            raise part.data
        checksum = 0 if part.member or part.page else locations.checksum(part.location)
        if part.known or part.streamed:
            return Outcome(part._replace(data=None), [], [], checksum=checksum)
        if part.is_archive:
            return Outcome(part, [], *parts.members(part, renew_deadline), checksum)
        with _documents.document(part) as document:
            part = part._replace(data=None)
            if not (part.page or part.digest):
                part = part._replace(digest=parts.digest(_documents.content))
            if task and part.page and not part.span:
                return Outcome(part, [_page(task, document, part)], [])
            first = part.page or 1
            numbers = range(first, first + (part.span or document.page_count))
            if not task:
                return Outcome(part, [], _spans(part, numbers, 1), checksum=checksum)
            pages = [
                _page(task, document, part._replace(page=number, span=0))
                for number in document.distinct(numbers[: document.pages_at_once])
            ]
            rest = _spans(part, numbers[document.pages_at_once :], document.pages_at_once)
            return Outcome(part, pages, rest, checksum=checksum)
    except Exception as error:
        return Outcome.failed(part, error)


def _after_crash(workers: Workers, part: Part, crash: CrashError) -> Outcome[T]:
    """Splits a part into its pages, so that only the page that crashes is lost."""
    if not part.page or part.span > 1:
        try:
            split: Outcome[T] = workers.call(functools.partial(process, None), part)
        except CrashError:
            pass
        else:
            if len(split.rest) > 1:
                return split
    return Outcome.failed(part, crash)


def _with_digest(part: Part) -> Part:
    is_here = part.data is not None or locations.to_path(part.location) is not None
    if part.page or part.is_archive or not is_here:
        return part
    # A site gives one error page for many URLs, and a twin that failed saves nothing.
    if isinstance(part.data, bytes) and not looks_like_media(part.data):
        return part
    try:
        return part._replace(digest=parts.digest(parts.content(part)))
    except (OSError, ImageError):
        return part  # The worker that tries it will name the cause.


def _marked(given: Iterable[Part], prior: PriorWork, share_disks: bool) -> Iterator[Part]:
    stream = (_with_digest(part) if share_disks or part.data else part for part in given)
    while batch := list(itertools.islice(stream, _DIGESTS_AT_ONCE)):
        for part, known in zip(batch, prior.known(batch), strict=True):
            yield part._replace(known=True) if known else part


@dataclass(frozen=True)
class _Pipeline(Generic[T]):
    workers: Workers
    task: Callable[["Picture"], T]
    waiting: Callable[[], None]
    prior: PriorWork | None

    @property
    def _feeds_from_stores(self) -> bool:
        return self.workers.share_disks and self.workers.count <= _MOST_WORKERS_FED

    def outcomes(self, given: Iterable[Part], *, unpacked: bool = False) -> Iterator[Outcome[T]]:
        workers, work = self.workers, functools.partial(process, self.task)
        fetcher = Fetcher(from_stores=self._feeds_from_stores, on_disk=workers.share_disks)
        with closing(fetcher.runs(map(self._planned, given), self.waiting)) as runs:
            for run in runs:
                marked = _marked(run, self.prior, workers.share_disks) if self.prior else run
                for part, result in workers.map(work, marked, self.waiting):
                    if isinstance(result, CrashError):
                        result = _after_crash(workers, part, result)
                    yield from self._with_rest(
                        part, result._replace(is_first=True, unpacked=unpacked)
                    )

    def _planned(self, part: Part) -> Part:
        if not part.is_archive:
            return part
        is_remote = locations.to_path(part.location) is None
        is_tar = parts.archive_kind(part.location) == "tar"
        streamed = (is_remote and is_tar and self.workers.share_disks) or parts.is_sequential(part)
        return part._replace(streamed=streamed)

    def _with_rest(self, part: Part, outcome: Outcome[T]) -> Iterator[Outcome[T]]:
        if part.streamed and not outcome.pages:
            inner = self._members(part)
        elif outcome.rest:
            rest = filter(self._is_wanted, outcome.rest)
            inner = self.outcomes(p._replace(data=part.data) if part.data else p for p in rest)
        else:
            # The caller may yet need a known part's bytes, if its twin has failed.
            yield outcome._replace(part=part if part.known else outcome.part, final=True)
            return
        yield outcome
        yield from (each._replace(final=False) for each in inner)
        yield Outcome(outcome.part._replace(known=False), [], [], final=True)

    def _is_wanted(self, part: Part) -> bool:
        return self.prior is None or self.prior.is_wanted(part)

    def _members(self, file: Part) -> Iterator[Outcome[T]]:
        """Yields the outcomes of an archive that is read here, once from front to back."""
        skipped: list[SkippedMember] = []

        def wanted() -> Iterator[Part]:
            for item in parts.unpack(file, load=True):
                if not isinstance(item, Part):
                    skipped.append(item)
                    self.waiting()
                elif self._is_wanted(item):
                    yield item
                else:
                    self.waiting()

        for outcome in self.outcomes(wanted(), unpacked=True):
            yield outcome
            if len(skipped) >= _SKIPPED_AT_ONCE:
                yield Outcome(file, [], [], tuple(skipped))
                skipped.clear()
        yield Outcome(file, [], [], tuple(skipped))


def process_all(
    workers: Workers,
    task: Callable[["Picture"], T],
    given: Iterable[Part],
    waiting: Callable[[], None] = lambda: None,
    prior: PriorWork | None = None,
) -> Iterator[Outcome[T]]:
    """Yields the outcomes of the parts and of all that they hold.

    They come depth first and in order, so that the number of workers never changes a result. Only
    a slow download lets later parts pass. `waiting` is called at least once a second.
    """
    return _Pipeline(workers, task, waiting, prior).outcomes(given)


def process_page(task: Callable[["Picture"], T], page: tuple["Part | ImageLike", int]) -> T:
    """Runs `task` on one page of an indexed file or of a caller's image. Errors are raised."""
    from detector.decoding.inputs import open_picture

    source, number = page
    with open_picture(
        parts.content(source) if isinstance(source, Part) else source, number
    ) as picture:
        renew_deadline(picture.width * picture.height)
        return task(picture)
