"""What a worker does with a part of a file. Heavy imports wait, so the job itself starts fast."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from detector.common.errors import ImageError, TextualityError, cause
from indexer.job.workers import CrashError, Workers, renew_deadline
from indexer.sources import locations, parts
from indexer.sources.parts import Part

if TYPE_CHECKING:
    from detector.decoding.document import Document
    from detector.decoding.inputs import ImageLike
    from detector.decoding.picture import Picture

T = TypeVar("T")
_PAGES_AT_ONCE = 16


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


class Outcome(NamedTuple, Generic[T]):
    part: Part
    pages: list[Page[T]]
    rest: list[Part]
    """An archive's members or a long document's later pages, for other workers to share."""
    skipped: int = 0
    checksum: int = 0

    @classmethod
    def failed(cls, part: Part, error: Exception) -> "Outcome[T]":
        return cls(part, [Page(part._replace(page=part.page or 1), 1, Failure.of(error))], [])


class _DocumentCache(threading.local):
    """The last document of several pages stays open, as opening it takes time for each of them."""

    def __init__(self) -> None:
        self._open: dict[Part, Document] = {}
        self._closing = ExitStack()

    @contextmanager
    def document(self, part: Part) -> Iterator["Document"]:
        from detector.decoding.document import open_document

        if (file := part._replace(page=0)) not in self._open:
            self._clear()
            self._open[file] = self._closing.enter_context(open_document(parts.content(part)))
        try:
            yield self._open[file]
        finally:
            if self._open[file].page_count == 1:
                self._clear()

    def _clear(self) -> None:
        self._open.clear()
        self._closing.close()


_documents = _DocumentCache()


def process(task: Callable[["Picture"], T], part: Part) -> Outcome[T]:
    try:
        checksum = 0 if part.member or part.page else locations.checksum(part.location)
        if not part.member and parts.archive_kind(part.location):
            return Outcome(part, [], *parts.members(part, renew_deadline), checksum)
        with _documents.document(part) as document:
            numbers = [part.page] if part.page else range(1, document.page_count + 1)
            pages = []
            for number in numbers[:_PAGES_AT_ONCE]:
                renew_deadline()
                try:
                    result: T | Failure = task(document.page(number))
                except Exception as error:
                    result = Failure.of(error)
                pages.append(Page(part._replace(page=number), document.page_count, result))
            rest = [part._replace(page=number) for number in numbers[_PAGES_AT_ONCE:]]
            return Outcome(part, pages, rest, 0, checksum)
    except Exception as error:
        return Outcome.failed(part, error)


def process_all(
    workers: Workers,
    task: Callable[["Picture"], T],
    tasks: Iterable[Part],
    waiting: Callable[[], None] = lambda: None,
) -> Iterator[Outcome[T]]:
    """Depth first and in order, so that the number of workers never changes a result.

    The caller may strike parts from an outcome's `rest` before it takes the next outcome.
    """
    for part, result in workers.map(functools.partial(process, task), tasks, waiting):
        outcome: Outcome[T] = (
            Outcome.failed(part, result) if isinstance(result, CrashError) else result
        )
        yield outcome
        if outcome.rest:
            yield from process_all(workers, task, outcome.rest, waiting)


def process_page(task: Callable[["Picture"], T], page: tuple["Part | ImageLike", int]) -> T:
    """One page of an indexed file or of a caller's image. Its errors are raised."""
    from detector.decoding.inputs import open_picture

    source, number = page
    with open_picture(
        parts.content(source) if isinstance(source, Part) else source, number
    ) as picture:
        return task(picture)
