"""Regular expressions over everything that was read, by RE2: its time is linear in the text."""

import itertools
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from detector.common.arrays import Array
from detector.common.errors import TextualityError
from indexer.text.folding import plain
from indexer.text.patterns import WHOLE
from indexer.text.reader import TextIndex
from indexer.text.search import Matches
from indexer.text.spans import TextRange
from indexer.threads import in_threads

MAX_SECONDS = 20.0
_FIRST_BYTES, _MOST_BYTES, _QUICK_SECONDS = 2**13, 2**20, 0.05
"""The clock is read between pieces of text, which grow while the pattern proves quick."""
_OPEN, _CLOSE = "\1", "\2"
_ESCAPE_OR_CLASS = re.compile(
    r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]", re.DOTALL
)
_WORD = r"\pL\pM\pN_"


def literal(text: str) -> str:
    """Returns the pattern of a text itself."""
    return "".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in plain(text))


def _for_every_script(found: re.Match[str]) -> str:
    r"""Returns an escape or a class with a `\w` that is not only ASCII, as RE2's own is."""
    if found[0].startswith("["):
        return re.sub(r"\\.", lambda escape: _WORD if escape[0] == r"\w" else escape[0], found[0])
    return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}.get(found[0], found[0])


def _strings(data: Array, offsets: Array) -> Any:
    """Returns an Arrow view of UTF-8 texts. Building one from a list would import pandas."""
    buffers = map(pyarrow.py_buffer, (offsets, data))
    return pyarrow.StringArray.from_buffers(len(offsets) - 1, *buffers)


def _packed(texts: list[str]) -> tuple[Array, Array]:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return np.frombuffer(b"".join(encoded), np.uint8), offsets


def _checked(pattern: str) -> str:
    whole = "(?im)" + _ESCAPE_OR_CLASS.sub(_for_every_script, plain(pattern))
    try:
        pyarrow.compute.match_substring_regex(_strings(*_packed([""])), whole)
    except pyarrow.ArrowInvalid as error:
        reason = str(error).removeprefix("Invalid regular expression: ").replace("(?im)", "")
        raise TextualityError(f"Not a regular expression in RE2's syntax: {reason}") from error
    return whole


def _pieces(offsets: Array, deadline: float) -> Iterator[slice]:
    """Yields stretches of the texts that start at `offsets`, and raises when the time is up."""
    first, size = 0, _FIRST_BYTES
    while first < len(offsets) - 1:
        if (began := time.monotonic()) > deadline:
            raise TextualityError(
                f"The regular expression needs more than {MAX_SECONDS:.0f} s: simplify it."
            )
        yield slice(first, last := int(offsets.searchsorted(offsets[first] + np.int32(size))))
        quick = time.monotonic() - began < _QUICK_SECONDS
        first, size = last, min(2 * size, _MOST_BYTES) if quick else size


def find(
    index: TextIndex, pattern: str, allowed: Callable[[Array], Array] | None = None
) -> Matches:
    """Returns the documents that match, ignoring case. `^` and `$` match at each line's ends."""
    pattern, deadline = _checked(pattern), time.monotonic() + MAX_SECONDS

    def matching(number: int) -> Array:
        segment, found = index.segments[number], [np.zeros(0, int)]
        texts = _strings(segment.text, segment.first_bytes)
        for piece in _pieces(segment.first_bytes, deadline):
            bits = pyarrow.compute.match_substring_regex(own := texts[piece], pattern).buffers()[1]
            matched = np.unpackbits(np.frombuffer(bits, np.uint8), None, len(own), "little")
            found.append(np.flatnonzero(matched) + index.bases[number] + piece.start)
        return np.concatenate(found)

    each = in_threads(matching, range(len(index.segments)))
    documents = np.concatenate([np.zeros(0, int), *each])
    documents = documents[index.live[documents]]
    if allowed:
        documents = documents[allowed(index.images[documents])]
    scores = np.full(len(documents), WHOLE, np.float32)
    return Matches(documents, scores, lambda texts: _located(pattern, texts))


def _located(pattern: str, texts: Mapping[int, str]) -> dict[int, list[TextRange]]:
    data, offsets = _packed(list(map(plain, texts.values())))
    strings, marked = _strings(data, offsets), []
    for piece in _pieces(offsets, time.monotonic() + MAX_SECONDS):
        own = pyarrow.compute.replace_substring_regex(
            strings[piece], pattern, f"{_OPEN}\\0{_CLOSE}"
        )
        # As bytes, since `\C` can match half a character.
        marked += own.view(pyarrow.binary()).to_pylist()
    located = {}
    for document, text in zip(texts, marked, strict=True):
        parts = re.split(f"[{_OPEN}{_CLOSE}]", text.decode(errors="ignore"))
        cuts = list(itertools.accumulate(map(len, parts)))
        located[document] = list(map(TextRange, cuts[::2], cuts[1::2], itertools.repeat(False)))
    return located
