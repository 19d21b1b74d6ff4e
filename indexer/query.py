"""What a search asks for."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from detector.common.errors import TextualityError
from indexer.text.scripts import SCRIPTS

MAX_QUERY_LENGTH, MAX_REGEX_LENGTH = 200, 500
MAX_KEYWORDS, MAX_KEYWORD_BYTES = 10_000, 2**22
VERIFIED, MAX_VERIFIED = 40, 1000
_PART_OF_DATE = re.compile(r"[0-9]{4}(-[0-9]{2})?")
_VISIBLE = re.compile(r"[^\s\x00-\x1f\ud800-\udfff]")

Order = Literal["most", "least"]


class QueryOptions(TypedDict, total=False):
    """The fields of `Query` but for `text`, as Python callers give them."""

    limit: int
    offset: int
    textuality: float
    max_textuality: float
    max_text_area: float
    words: int | None
    like: int | None
    verify: int
    folder: str | os.PathLike[str] | None
    exact: bool
    regex: str | None
    keywords: Sequence[str] | str | os.PathLike[str] | None
    """The terms, or the name of a file with one to a line."""
    after: str | date | None
    before: str | date | None
    script: str | None
    fold_copies: bool
    with_lines: bool
    order: Order


@dataclass(frozen=True)
class Query:
    limit: int = 20
    """0 for all. With `keywords`, it and `offset` count for each term."""
    offset: int = 0
    textuality: float = 0.0
    max_textuality: float = 1.0
    max_text_area: float = 1.0
    words: int | None = None
    like: int | None = None
    text: str | None = None
    folder: str | None = None
    exact: bool = False
    regex: str | None = None
    keywords: tuple[str, ...] | None = None
    after: str | None = None
    """Taken at this time or later."""
    before: str | None = None
    """Taken earlier than this time."""
    script: str | None = None
    fold_copies: bool = False
    with_lines: bool = False
    order: Order = "most"
    verify: int = VERIFIED
    """How many images `like` looks at again, where it has no read text to go by."""

    @classmethod
    def of(cls, text: str | None = None, **options: Unpack[QueryOptions]) -> Self:
        fields: dict[str, Any] = dict(options)
        if unknown := fields.keys() - QueryOptions.__optional_keys__:
            raise TypeError(f"A search has no option {min(unknown)!r}")
        if isinstance(keywords := fields.get("keywords"), str | os.PathLike):
            with Path(keywords).open("rb") as file:
                fields["keywords"] = keywords_in(file.read(MAX_KEYWORD_BYTES + 1), str(keywords))
        elif keywords is not None:
            fields["keywords"] = distinct_terms(keywords)
        for name in ("folder", "after", "before"):
            if isinstance(value := fields.get(name), os.PathLike | date):
                fields[name] = value.isoformat() if isinstance(value, date) else os.fspath(value)
        return cls(text=text, **fields)

    def __post_init__(self) -> None:
        ways = self.words, self.like, self.text, self.regex, self.keywords
        if sum(way is not None for way in ways) > 1:
            raise TextualityError("Rank by one of words, like, text, regex and keywords.")
        if self.order != "most" and (self.order != "least" or not self.is_by_textuality):
            raise TextualityError("The order is most, or least for the ranking by textuality.")
        if not all(0 <= x <= 1 for x in (self.textuality, self.max_textuality, self.max_text_area)):
            raise TextualityError("Textuality and text area are from 0 to 1.")
        if min(self.limit, self.offset) < 0 or (self.words is not None and self.words < 1):
            raise TextualityError("Limit and offset cannot be negative, and words is at least 1.")
        if "\0" in (self.folder or ""):
            raise TextualityError("A folder's name cannot hold a NUL character.")
        if not 0 <= self.verify <= MAX_VERIFIED:
            raise TextualityError(f"From 0 to {MAX_VERIFIED:,} images can be verified.")
        if self.script not in (None, *SCRIPTS):
            raise TextualityError(f"The script is one of {', '.join(SCRIPTS)}.")
        if self.regex is not None and not 0 < len(self.regex) <= MAX_REGEX_LENGTH:
            raise TextualityError(f"A regular expression has 1 to {MAX_REGEX_LENGTH} characters.")
        if self.keywords is not None and not 0 < len(self.keywords) <= MAX_KEYWORDS:
            raise TextualityError(f"A list of keywords has 1 to {MAX_KEYWORDS:,} terms.")
        for text in self.keywords or ([] if self.text is None else [self.text]):
            if not _VISIBLE.search(text):
                raise TextualityError("The text query is empty.")
            if len(text) > MAX_QUERY_LENGTH:
                raise TextualityError(
                    f"A text query may have {MAX_QUERY_LENGTH} characters at most: {text[:30]}..."
                )
        if (period := self.period) and period[0] >= period[1]:
            raise TextualityError("No time is both after and before those dates.")

    @property
    def is_for_text(self) -> bool:
        return any(way is not None for way in (self.text, self.regex, self.keywords))

    @property
    def is_by_textuality(self) -> bool:
        return self.words is None and self.like is None and not self.is_for_text

    @property
    def period(self) -> tuple[str, str] | None:
        """The ISO times from which, and to before which, a picture must have been taken."""
        if self.after is None and self.before is None:
            return None
        return _moment(self.after, datetime.min), _moment(self.before, datetime.max)


def _moment(text: str | None, default: datetime) -> str:
    moment = default
    if text is not None:
        whole = f"{text}-01-01"[:10] if _PART_OF_DATE.fullmatch(text := text.strip()) else text
        try:
            moment = datetime.fromisoformat(whole)
        except ValueError as error:
            raise TextualityError(
                f"Write a date as 2024, 2024-05, 2024-05-31 or 2024-05-31T18:30, not {text[:40]!r}."
            ) from error
    return moment.replace(tzinfo=None).isoformat(timespec="seconds")


def distinct_terms(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, lines))))


def keywords_in(data: bytes, name: str) -> tuple[str, ...]:
    """Returns the terms of a text file, which has one to a line."""
    if len(data) > MAX_KEYWORD_BYTES:
        raise TextualityError(f"{name} is larger than the limit of {MAX_KEYWORD_BYTES:,} bytes.")
    text = data.decode("utf-8-sig", "replace")
    if "\0" in text or "\ufffd" in text:
        raise TextualityError(f"{name} is not UTF-8 text: save it with the encoding UTF-8.")
    return distinct_terms(text.splitlines())
