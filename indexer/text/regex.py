"""Regular expressions over everything that was read, by RE2: its time is linear in the text."""

import itertools
import re
import time
from collections.abc import Callable, Mapping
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


def _packed(texts: list[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return _strings(np.frombuffer(b"".join(encoded), np.uint8), offsets)


def _checked(pattern: str) -> str:
    whole = "(?im)" + _ESCAPE_OR_CLASS.sub(_for_every_script, plain(pattern))
    try:
        pyarrow.compute.match_substring_regex(_packed([""]), whole)
    except pyarrow.ArrowInvalid as error:
        reason = str(error).removeprefix("Invalid regular expression: ").replace("(?im)", "")
        raise TextualityError(f"Not a regular expression in RE2's syntax: {reason}") from error
    return whole


def find(
    index: TextIndex, pattern: str, allowed: Callable[[Array], Array] | None = None
) -> Matches:
    """Returns the documents that match, ignoring case. `^` and `$` match at each line's ends."""
    pattern, deadline = _checked(pattern), time.monotonic() + MAX_SECONDS

    def matching(number: int) -> Array:
        segment, found = index.segments[number], [np.zeros(0, int)]
        texts, first, size = _strings(segment.text, segment.first_bytes), 0, _FIRST_BYTES
        while first < len(texts):
            if (began := time.monotonic()) > deadline:
                raise TextualityError(
                    f"The regular expression needs more than {MAX_SECONDS:.0f} s: simplify it."
                )
            last = int(
                segment.first_bytes.searchsorted(segment.first_bytes[first] + np.int32(size))
            )
            piece = texts[first:last]
            bits = pyarrow.compute.match_substring_regex(piece, pattern).buffers()[1]
            matched = np.unpackbits(np.frombuffer(bits, np.uint8), None, len(piece), "little")
            found.append(np.flatnonzero(matched) + index.bases[number] + first)
            quick = time.monotonic() - began < _QUICK_SECONDS
            first, size = last, min(2 * size, _MOST_BYTES) if quick else size
        return np.concatenate(found)

    documents = np.concatenate(
        [np.zeros(0, int), *in_threads(matching, range(len(index.segments)))]
    )
    documents = documents[index.live[documents]]
    if allowed:
        documents = documents[allowed(index.images[documents])]
    scores = np.full(len(documents), WHOLE, np.float32)
    return Matches(documents, scores, lambda texts: _located(pattern, texts))


def _located(pattern: str, texts: Mapping[int, str]) -> dict[int, list[TextRange]]:
    marked = pyarrow.compute.replace_substring_regex(
        _packed(list(map(plain, texts.values()))), pattern, f"{_OPEN}\\0{_CLOSE}"
    )
    located = {}
    # As bytes, since `\C` can match half a character.
    for document, data in zip(texts, marked.view(pyarrow.binary()).to_pylist(), strict=True):
        pieces = re.split(f"[{_OPEN}{_CLOSE}]", data.decode(errors="ignore"))
        cuts = list(itertools.accumulate(map(len, pieces)))
        located[document] = list(map(TextRange, cuts[::2], cuts[1::2], itertools.repeat(False)))
    return located
