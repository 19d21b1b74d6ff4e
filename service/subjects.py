"""The page that a route is asked about: an indexed image, or a page of a held upload."""

import secrets
from collections.abc import MutableMapping
from typing import NamedTuple

from cachetools import TTLCache

from detector.common.errors import ImageError, NotFoundError
from indexer.sources.parts import Part
from service.pixels import PageOutline

_HELD_SECONDS = 3600


class Subject(NamedTuple):
    source: Part | bytes
    page: int
    width: int
    height: int
    version: str
    """Another one whenever the pixels may be others."""


class HeldUploads:
    """Uploads in memory under names that cannot be guessed, until an hour after their last use.

    Past `size` bytes in all, those unused for longest go first.
    """

    def __init__(self, size: int) -> None:
        self._files: MutableMapping[str, tuple[bytes, dict[int, PageOutline]]] = TTLCache(
            size, _HELD_SECONDS, getsizeof=lambda held: len(held[0])
        )

    def hold(self, file: bytes, pages: list[PageOutline]) -> str:
        name = secrets.token_hex(16)
        self._files[name] = file, {page["page"]: page for page in pages}
        return name

    def subject(self, name: str, number: int) -> Subject:
        if (held := self._files.get(name)) is None:
            raise NotFoundError("The service no longer holds this upload: send the file again.")
        file, pages = self._files[name] = held
        if (page := pages.get(number)) is None:
            raise NotFoundError(f"The upload has no page {number}.")
        if "error" in page:
            raise ImageError(page["error"])
        return Subject(file, number, page["width"], page["height"], f"{name}/{number}")
