"""Getting the bytes of remote files ahead of the workers, many at once and nearly in order."""

import itertools
import os
import queue
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from detector.common.errors import ImageError
from indexer.sources import archives, locations, parts, spool
from indexer.sources.parts import Part
from indexer.sources.spool import Spool

_MOST_AHEAD, _LEAST_AHEAD, _BYTES_AHEAD = 1024, 32, 2**26
_PATIENCE, _LONGEST_WAIT, _STORE_REQUESTS = 1.0, 0.5, 16

_Download = Future[bytes | Spool]


class _Ticket(NamedTuple):
    part: Part
    download: _Download | None
    began: float


class Fetcher:
    """Gives parts their `data` where workers would wait for it, or would unpack it many times.

    Parts keep their order, except that a download of over a second lets later ones pass.
    """

    def __init__(self, *, from_stores: bool, on_disk: bool) -> None:
        """Workers read object stores unless `from_stores`. Large files may wait `on_disk`."""
        self._from_stores, self._on_disk = from_stores, on_disk
        self._pool = ThreadPoolExecutor(_STORE_REQUESTS)
        self._queue: deque[_Ticket] = deque()
        self._late: dict[_Download, list[_Ticket]] = {}
        self._arrived: queue.SimpleQueue[_Download] = queue.SimpleQueue()
        self._last: _Ticket | None = None
        self._mean_size, self._count, self._waited = 0.0, 0, 0.0

    def runs(
        self, given: Iterable[Part], waiting: Callable[[], None]
    ) -> Generator[Iterator[Part], None, None]:
        """Yields the parts in runs. Half a second's wait ends one, so that results get out."""
        with closing(self._arrivals(iter(given))) as arrivals:
            for first in arrivals:
                if first:
                    yield itertools.chain(
                        [first], filter(None, itertools.takewhile(bool, arrivals))
                    )
                waiting()

    def _arrivals(self, given: Iterator[Part]) -> Generator[Part | None, None, None]:
        try:
            while True:
                while self._has_room() and (part := next(given, None)):
                    ticket = self._start(part)
                    if ticket.download or self._queue:
                        self._queue.append(ticket)
                    else:
                        yield self._delivered(ticket)
                        if not self._arrived.empty():
                            break
                if not self._queue and not self._late:
                    return
                yield from map(self._delivered, self._next())
                if self._waited > _LONGEST_WAIT:
                    self._waited = 0
                    yield None
        finally:
            for download in [*self._late, *(ticket.download for ticket in self._queue)]:
                if download:
                    download.cancel()
            self._pool.shutdown(wait=False)

    def _has_room(self) -> bool:
        room = _BYTES_AHEAD / (self._mean_size + 1) if self._count else 0
        return len(self._queue) + len(self._late) // 2 < min(max(_LEAST_AHEAD, room), _MOST_AHEAD)

    def _start(self, part: Part) -> _Ticket:
        last, download = self._last, None
        if part.data is not None or part.is_archive:
            return _Ticket(part, None, 0)
        if part.page and last and last.part[:3] == part[:3]:
            download = last.download  # Another page of the same document.
        elif not part.member and locations.is_web(part.location):
            from indexer.sources import web

            download = web.fetch(part.address or part.location, gentle=bool(part.canvas))
        elif parts.is_sequential(part):
            download = Future()
            try:
                download.set_result(_loaded(part))
            except (OSError, ImageError) as error:
                download.set_exception(error)
        elif self._from_stores and locations.to_path(part.location) is None:
            download = self._pool.submit(_loaded, part)
        self._last = _Ticket(part, download, time.monotonic())
        return self._last

    def _next(self) -> list[_Ticket]:
        """Returns the tickets whose turn has come, or none after a short wait."""
        if not self._arrived.empty():
            return self._late.pop(self._arrived.get())
        began = time.monotonic()
        if self._queue:
            _, download, started = self._queue[0]
            if not download or download.done():
                return [self._queue.popleft()]
            if began < started + _PATIENCE:
                wait([download], min(_LONGEST_WAIT, started + _PATIENCE - began))
            else:
                self._set_aside(download, self._queue.popleft())
        else:
            try:
                self._arrived.put(self._arrived.get(timeout=_LONGEST_WAIT))
            except queue.Empty:
                self._waited = _LONGEST_WAIT
        self._waited += time.monotonic() - began
        return []

    def _set_aside(self, download: _Download, ticket: _Ticket) -> None:
        if download not in self._late:
            download.add_done_callback(self._arrived.put)
        self._late.setdefault(download, []).append(ticket)

    def _delivered(self, ticket: _Ticket) -> Part:
        part, download, _ = ticket
        if download:
            try:
                with archives.unpacking():
                    part = part._replace(data=(data := download.result()))
            except (OSError, ImageError) as error:
                return part._replace(data=error)
            self._count += 1
            self._mean_size += (len(data) - self._mean_size) / min(self._count, 64)
        if isinstance(part.data, os.PathLike) and not self._on_disk:
            return part._replace(data=Path(part.data).read_bytes())
        return part


def _loaded(part: Part) -> bytes | Spool:
    data = parts.content(part)
    return spool.held(data if isinstance(data, bytes) else data.read_bytes())
