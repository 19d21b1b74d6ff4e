"""A few computed values, kept until newer ones push them out."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memory:
    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, tuple[object, Any]] = {}

    def recall(self, key: Hashable, compute: Callable[[], T], version: object = None) -> T:
        """Returns the value of a key, computed anew if it is gone or was for another `version`."""
        known = self._values.get(key)
        value: T = known[1] if known and known[0] == version else compute()
        self._values.pop(key, None)
        self._values[key] = version, value
        for oldest in list(self._values)[: -self._size]:
            self._values.pop(oldest, None)
        return value
