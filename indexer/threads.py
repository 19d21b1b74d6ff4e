"""One query's work, spread over the cores. It pays only for work that frees the GIL."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Returns the pool of a process: threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), "query")


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Returns the function's results in order. It must not call `in_threads` itself."""
    items = list(items)
    return list((_pool(os.getpid()).map if len(items) > 1 else map)(function, items))
