"""From parts of files to a task's result for each page, in workers that may crash."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from detector.common.errors import ImageError, TextualityError, cause
from indexer.catalog.queries import batches
from indexer.job.workers import CrashError, Workers, renew_deadline
from indexer.sources import locations, parts
from indexer.sources.parts import Part

if TYPE_CHECKING:
    from detector.decoding.document import Document
    from detector.decoding.inputs import ImageLike
    from detector.decoding.picture import Picture

T = TypeVar("T")
_PAGES_AT_ONCE, _DIGESTS_AT_ONCE = 16, 32


class Failure(NamedTuple):
    error: str
    may_pass: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """An error of the job as a whole, such as a missing extra, is no failure of one image."""
        if isinstance(error, TextualityError) and not isinstance(error, ImageError):
            raise error
        return cls(cause(error), not isinstance(error, ImageError))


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
    skipped: tuple[tuple[str, str], ...] = ()
    """The name of each member of an archive that is no image, and why."""
    checksum: int = 0
    """Of the whole file, in its first outcome."""
    final: bool = False
    """Whether this is the last outcome of a part that the caller gave."""

    @classmethod
    def failed(cls, part: Part, error: Exception) -> "Outcome[T]":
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
        self._open: dict[tuple[str, ...], Document] = {}
        self._closing = ExitStack()
        self.content: Path | bytes = b""

    @contextmanager
    def document(self, part: Part) -> Iterator["Document"]:
        from detector.decoding.document import open_document

        if (file := (part.location, part.stamp, part.member)) not in self._open:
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
        checksum = 0 if part.member or part.page else locations.checksum(part.location)
        if part.known:
            return Outcome(part, [], [], checksum=checksum)
        if not part.member and parts.archive_kind(part.location):
            return Outcome(part, [], *parts.members(part, renew_deadline), checksum)
        with _documents.document(part) as document:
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
                for number in document.distinct(numbers[:_PAGES_AT_ONCE])
            ]
            rest = _spans(part, numbers[_PAGES_AT_ONCE:], _PAGES_AT_ONCE)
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
    is_container = not part.member and parts.archive_kind(part.location)
    if part.page or is_container or locations.to_path(part.location) is None:
        return part
    try:
        return part._replace(digest=parts.digest(parts.content(part)))
    except (OSError, ImageError):
        return part  # The worker that tries it will name the cause.


def _marked(given: Iterable[Part], prior: PriorWork) -> Iterator[Part]:
    for batch in batches(map(_with_digest, given), _DIGESTS_AT_ONCE):
        for part, known in zip(batch, prior.known(batch), strict=True):
            yield part._replace(known=known)


def process_all(
    workers: Workers,
    task: Callable[["Picture"], T],
    given: Iterable[Part],
    waiting: Callable[[], None] = lambda: None,
    prior: PriorWork | None = None,
) -> Iterator[Outcome[T]]:
    """Yields the outcomes of the parts and of all that they hold.

    They come depth first and in order, so that the number of workers never changes a result.
    `waiting` is called at least once a second.
    """
    if prior and workers.share_disks:
        given = _marked(given, prior)
    for part, result in workers.map(functools.partial(process, task), given, waiting):
        outcome: Outcome[T] = (
            _after_crash(workers, part, result) if isinstance(result, CrashError) else result
        )
        yield outcome._replace(final=not outcome.rest)
        if outcome.rest:
            rest = filter(prior.is_wanted, outcome.rest) if prior else outcome.rest
            for inner in process_all(workers, task, rest, waiting, prior):
                yield inner._replace(final=False)
            yield Outcome(outcome.part._replace(known=False), [], [], final=True)


def process_page(task: Callable[["Picture"], T], page: tuple["Part | ImageLike", int]) -> T:
    """Runs `task` on one page of an indexed file or of a caller's image. Errors are raised."""
    from detector.decoding.inputs import open_picture

    source, number = page
    with open_picture(
        parts.content(source) if isinstance(source, Part) else source, number
    ) as picture:
        renew_deadline(picture.width * picture.height)
        return task(picture)
