"""What the workers made for browsers, kept in memory so that each is made once."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable, Hashable, MutableMapping
from typing import Any, TypeVar

from cachetools import TTLCache

from service.pixels import TileKey

Rendering = TypeVar("Rendering", bytes, dict[TileKey, bytes])
_BYTES = 384 * 2**20
_SECONDS = 900


def _size(rendering: bytes | dict[TileKey, bytes]) -> int:
    return len(rendering) if isinstance(rendering, bytes) else sum(map(len, rendering.values()))


class Renderings:
    def __init__(self) -> None:
        self._kept: MutableMapping[Hashable, Any] = TTLCache(_BYTES, _SECONDS, getsizeof=_size)
        self._making = weakref.WeakValueDictionary[Hashable, asyncio.Lock]()

    async def get(self, key: Hashable, make: Callable[[], Awaitable[Rendering]]) -> Rendering:
        """Returns what is kept under `key`. Of those who ask at once, one calls `make`."""
        async with self._making.setdefault(key, asyncio.Lock()):
            kept: Rendering | None = self._kept.get(key)
            rendering = await make() if kept is None else kept
            if _size(rendering) <= _BYTES:
                self._kept[key] = rendering
            return rendering
