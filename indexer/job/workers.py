"""Worker processes, here or on a Dask cluster. A task that crashes or hangs one fails alone."""

import faulthandler
import itertools
import multiprocessing
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import loky

from detector.common.errors import ImageError, TextualityError

Task = TypeVar("Task")
Result = TypeVar("Result")

PAGE_SECONDS = 120.0
_PIXELS_PER_LIMIT = 10_000_000
_CHUNK_SECONDS, _LARGEST_CHUNK, _CHUNKS_AHEAD = 0.1, 32, 4
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Otherwise glibc returns each image's buffers to the system, and the next one faults them in.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**27), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# loky takes 300 MB of growth for a leak, and restarts the worker. Our models alone are that.
_KEEP_MEMORY |= {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**31)}
_SINK = os.open(os.devnull, os.O_WRONLY)
_allowance = threading.local()


class CrashError(ImageError):
    def __init__(self) -> None:
        super().__init__("it crashed its decoder, ran out of memory or passed the time limit")


def renew_deadline(pixels: int = 0) -> None:
    """Starts a worker's time limit anew, longer for a page of many pixels.

    The watchdog needs no GIL, so a hung decoder ends too.
    """
    if seconds := getattr(_allowance, "seconds", None):
        seconds *= 1 + pixels / _PIXELS_PER_LIMIT
        faulthandler.dump_traceback_later(seconds, exit=True, file=_SINK)


def run_chunk(
    work: Callable[[Task], Result], tasks: list[Task], seconds: float
) -> tuple[list[Result], float]:
    _allowance.seconds, results, began = seconds, [], time.monotonic()
    try:
        for task in tasks:
            renew_deadline()
            results.append(work(task))
    finally:
        faulthandler.cancel_dump_traceback_later()
    return results, (time.monotonic() - began) / len(tasks)


def _start_worker(niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def end_with_parent() -> None:
        while os.getppid() == parent.pid:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


class Workers(ABC):
    count: int
    page_seconds = PAGE_SECONDS
    share_disks = True
    """Whether a path means to the workers what it means here."""
    _crash: type[BaseException]

    @abstractmethod
    def _submit(self, work: Callable[[Any], Any], tasks: list[Any]) -> Any:
        """A future of `run_chunk`."""

    @abstractmethod
    def _alone(self, work: Callable[[Any], Any], task: Any) -> Any:
        """The same, where no other task can be the one that crashes."""

    @abstractmethod
    def close(self) -> None: ...

    def share(self, folder: Path) -> os.PathLike[str]:
        """Where the workers find a folder's files."""
        return folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, work: Callable[[Task], Result], task: Task) -> Result:
        [(_, result)] = self.map(work, [task])
        if isinstance(result, CrashError):
            raise result
        return result

    def map(
        self,
        work: Callable[[Task], Result],
        tasks: Iterable[Task],
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Task, Result | CrashError]]:
        """Results in the order of their tasks. `waiting` is called at least once a second."""
        stream, size = iter(tasks), 1
        running: deque[tuple[list[Task], Any]] = deque()
        while True:
            while len(running) < _CHUNKS_AHEAD * self.count and (
                chunk := list(itertools.islice(stream, size))
            ):
                running.append((chunk, self._submit(work, chunk)))
            if not running:
                return
            chunk, future = running.popleft()
            if (done := self._wait(future, waiting)) is None:
                for task in chunk:
                    alone = self._wait(self._alone(work, task), waiting)
                    yield task, alone[0][0] if alone else self._blame(waiting)
            else:
                results, seconds = done
                size = max(1, min(2 * size, _LARGEST_CHUNK, int(_CHUNK_SECONDS / (seconds + 1e-6))))
                yield from zip(chunk, results, strict=True)

    def _blame(self, waiting: Callable[[], None]) -> CrashError:
        """An image is at fault only if a worker lives without it."""
        if self._wait(self._alone(bool, None), waiting) is None:
            raise TextualityError("The worker processes die as they start: is there enough memory?")
        return CrashError()

    def _wait(self, future: Any, waiting: Callable[[], None]) -> tuple[list[Any], float] | None:
        """Returns what `run_chunk` did, or None if its worker died."""
        # A task may raise TimeoutError itself, so only `done` says that the wait is over.
        while not future.done():
            with suppress(Exception, CancelledError):
                future.result(timeout=0.5)
            if not future.done():
                self._check()
                waiting()
        try:
            done: tuple[list[Any], float] = future.result()
        except self._crash:
            return None
        except BaseException:
            self._check()
            raise
        return done

    def _check(self) -> None:  # noqa: B027
        """Raises if no task can end any more."""


class NoWorkers(Workers):
    """In the caller's own process, for a job too small to be worth starting another."""

    count, _crash = 1, BrokenExecutor

    def _submit(self, work: Callable[[Any], Any], tasks: list[Any]) -> Any:
        future: Future[Any] = Future()
        future.set_result(([work(task) for task in tasks], _CHUNK_SECONDS))
        return future

    def _alone(self, work: Callable[[Any], Any], task: Any) -> Any:
        return self._submit(work, [task])

    def close(self) -> None:
        pass


class LocalWorkers(Workers):
    """Fresh interpreters, never forks: OpenMP, and so FAISS, can hang in a forked process."""

    _crash = BrokenExecutor

    def __init__(self, count: int | None = None, niceness: int = 0) -> None:
        # loky's count respects a container's CPU quota, as the standard library's does not.
        self.count, self._niceness = count or loky.cpu_count(), niceness
        self._pools: dict[str, loky.ProcessPoolExecutor] = {}
        self._closed = False
        self._starting, self._quarantine = threading.Lock(), threading.Lock()

    def _submit(self, work: Callable[[Any], Any], tasks: list[Any], pool: str = "shared") -> Any:
        with self._starting:
            if self._closed:
                raise TextualityError("The workers have been stopped.")
            if pool in self._pools:
                try:
                    return self._pools[pool].submit(run_chunk, work, tasks, self.page_seconds)
                except BrokenExecutor:
                    self._pools.pop(pool).shutdown(wait=False)
            self._pools[pool] = loky.ProcessPoolExecutor(
                self.count if pool == "shared" else 1,
                initializer=_start_worker,
                initargs=(self._niceness,),
                env=_ONE_THREAD | _KEEP_MEMORY,
            )
            return self._pools[pool].submit(run_chunk, work, tasks, self.page_seconds)

    def _alone(self, work: Callable[[Any], Any], task: Any) -> Any:
        self._quarantine.acquire()
        try:
            future = self._submit(work, [task], "quarantine")
        except BaseException:
            self._quarantine.release()
            raise
        future.add_done_callback(lambda _: self._quarantine.release())
        return future

    def close(self) -> None:
        with self._starting:
            self._closed = True
            while self._pools:
                self._pools.popitem()[1].shutdown(kill_workers=True)
