"""The same workers on a Dask cluster. They read their sources themselves; models are sent."""

import functools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detector.common.errors import TextualityError, missing_extra
from indexer.job.workers import Workers, run_chunk

try:
    import distributed
except ImportError as error:
    raise missing_extra("--cluster", "cluster") from error

_WAIT_SECONDS, _CHECK_SECONDS = 30.0, 2.0


@dataclass(frozen=True)
class _OnWorker(os.PathLike[str]):
    name: str

    def __fspath__(self) -> str:
        return os.path.join(distributed.get_worker().local_directory, f"textuality-{self.name}")


class _Delivery(distributed.WorkerPlugin):  # type: ignore[misc]
    """A plugin, so that a worker that joins or restarts later gets the files too."""

    def __init__(self, folder: Path) -> None:
        self.name = f"textuality-{folder.name}"
        self._files = {path.name: path.read_bytes() for path in folder.iterdir()}

    def setup(self, worker: distributed.Worker) -> None:
        if not (folder := Path(worker.local_directory, self.name)).exists():
            folder.mkdir()
            for name, data in self._files.items():
                (folder / name).write_bytes(data)


class ClusterWorkers(Workers):
    _crash = distributed.KilledWorker
    share_disks = False

    def __init__(self, address: str) -> None:
        self._address, self._staffed_at, self._checked_at = address, 0.0, 0.0
        try:
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TextualityError(f"No Dask scheduler answers at {address}.") from error
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            self.close()
            raise TextualityError(f"The Dask cluster at {address} has no workers.") from error
        self._count_workers()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Dask has many errors for a scheduler that has gone."""
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise TextualityError(
                    f"The Dask scheduler at {self._address} was lost. Run again to go on."
                ) from error
            raise

    def _count_workers(self) -> None:
        with self._connected():
            threads = sum(self._client.nthreads().values())
        self.count, self._checked_at = max(1, threads), time.monotonic()
        if threads:
            self._staffed_at = self._checked_at

    def _check(self) -> None:
        if self._client.status != "running" or time.monotonic() > self._checked_at + _CHECK_SECONDS:
            self._count_workers()
        if self._checked_at > self._staffed_at + _WAIT_SECONDS:
            raise TextualityError(
                f"The Dask cluster at {self._address} has no workers left. Run again to go on."
            )

    def share(self, folder: Path) -> os.PathLike[str]:
        with self._connected():
            self._client.register_plugin(_Delivery(folder))
        return _OnWorker(folder.name)

    def _submit(self, work: Callable[[Any], Any], tasks: list[Any]) -> Any:
        self._check()
        # Bound first, since Dask would search the arguments for its own keys and tasks.
        chunk = functools.partial(run_chunk, work, tasks, self.page_seconds)
        with self._connected():
            return self._client.submit(chunk, pure=False)

    def _alone(self, work: Callable[[Any], Any], task: Any) -> Any:
        return self._submit(work, [task])

    def close(self) -> None:
        self._client.close()
