"""Bounded waiting for the workers."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio

from service.errors import BusyError

T = TypeVar("T")


class Queue:
    """Holds at most `size` calls, and runs `running` of them at once.

    They run on threads of their own, so that searches never wait for them. The others wait
    here and not in the workers' pool, so that one whose request is cancelled never runs.
    """

    def __init__(self, size: int, running: int) -> None:
        self.size, self.taken = size, 0
        self._threads = anyio.CapacityLimiter(running)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        yield

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        if self.taken >= self.size:
            raise BusyError
        self.taken += 1
        try:
            return await anyio.to_thread.run_sync(function, *arguments, limiter=self._threads)
        except Exception:
            # If the client has left, there is nobody to tell.
            await anyio.lowlevel.checkpoint_if_cancelled()
            raise
        finally:
            self.taken -= 1
