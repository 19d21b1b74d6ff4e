"""Millions of hits as Parquet, by columns: the values of `hits_by_id`, without a step for each row.

The catalog is read in the order of its ids. The rows are dealt into stretches of the ranking in a
temporary file, and each stretch is then sorted and written.
"""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

import numpy as np
import pyarrow
import pyarrow.compute as compute
import pyarrow.parquet
import sqlalchemy as sql

from detector.common.arrays import Array
from indexer.catalog.schema import files, images
from indexer.output import columns
from indexer.output.parquet import arrow_schema
from indexer.query import Query
from indexer.search import Answer
from indexer.segments import ranking
from indexer.sources import parts

_SCHEMA = arrow_schema(columns.hit(Query()))
SCHEMA_NAMES = set(_SCHEMA.names)
_SCANNED_IDS, _STRETCH = 2**17, 2**19
_UNLISTED = 2**32 - 1
_SEPARATOR = "\x1f"
_TICKS = 10**6
"""A time is read as a whole number of these to the second, since SQLite prints floats short."""


def _both(high: sql.ColumnElement[int], low: sql.ColumnElement[int]) -> sql.ColumnElement[int]:
    return high.cast(sql.BigInteger) * 2**31 + low


_COLUMNS: dict[str, sql.ColumnElement[Any]] = {
    "id and page": _both(images.c.id, images.c.page),
    "width and height": _both(images.c.width, images.c.height),
    "pages": images.c.pages,
    "time": sql.func.coalesce(sql.func.round(images.c.time * _TICKS).cast(sql.BigInteger), -1),
    "location": files.c.location,
    "taken": sql.func.coalesce(images.c.taken, ""),
    **{name: images.c[name] for name in ("member", "key", "canvas")},
}


def _scan(connection: sql.Connection, first: int) -> dict[str, Any]:
    """Returns some rows as Arrow strings, joined in the database: Python takes rows slowly."""
    texts = [column.cast(sql.Text) for column in _COLUMNS.values()]
    own = images.c.id.between(first, first + _SCANNED_IDS - 1) & images.c.score.is_not(None)
    joined = (sql.func.aggregate_strings(text, _SEPARATOR) for text in texts)
    row = connection.execute(sql.select(*joined).select_from(images.join(files)).where(own)).one()
    found = [compute.split_pattern(pyarrow.array([text]), _SEPARATOR).values for text in row]
    if len({len(column) for column in found}) > 1:  # A name holds the separator.
        rows = connection.execute(sql.select(*texts).select_from(images.join(files)).where(own))
        found = [pyarrow.array(column) for column in zip(*rows, strict=True)]
    return dict(zip(_COLUMNS, found, strict=True))


def _numbers(texts: Any) -> Array:
    return np.asarray(texts.cast(pyarrow.int64()))


def _or_null(texts: Any) -> Any:
    return compute.if_else(compute.equal(texts, ""), None, texts)


def _by_value(texts: Any, function: Callable[[str], Any], kind: Any = None) -> Any:
    """Returns a function of each text, which is called once for each distinct one."""
    coded = texts.dictionary_encode()
    values = list(map(function, coded.dictionary.to_pylist()))
    return pyarrow.array(values, kind or pyarrow.string()).take(coded.indices)


def _names(location: Any, member: Any, key: Any) -> tuple[Any, Any]:
    """Returns each row's uri and key."""
    if not compute.any(inside := compute.not_equal(member, "")).as_py():
        return location, _or_null(key)
    kind = _by_value(compute.if_else(inside, location, ""), parts.archive_kind)
    chained = compute.binary_join_element_wise(kind, "://", member, "::", location, "")
    keyless = compute.and_(compute.equal(kind.fill_null(""), "tar"), compute.equal(key, ""))
    stems = compute.replace_substring_regex(member, r"\.[^/]*$", "", max_replacements=1)
    return compute.if_else(inside, chained, location), _or_null(
        compute.if_else(keyless, stems, key)
    )


class _Dealer:
    """Makes scanned rows into hits, and keeps them by stretch of the ranking."""

    def __init__(self, answer: Answer, spill: IO[bytes]) -> None:
        self._word_table, self._spill = answer.snapshot.word_table, spill
        self._scores, ids = ranking.unpack(answer.keys)
        self.ranks = np.full(int(ids.max()) + _SCANNED_IDS, _UNLISTED, np.uint32)
        self.ranks[ids] = np.arange(len(ids), dtype=np.uint32)
        self._measures = np.zeros((len(self.ranks), 2), np.float32)
        for masked in answer.snapshot.segments:
            own = masked.segment.images[masked.live]
            own = own[own["id"] < len(self.ranks)]
            self._measures[own["id"]] = np.column_stack([own["score"], own["text_area"]])
        self._schema = _SCHEMA.append(pyarrow.field("rank", pyarrow.uint32()))
        self._places: list[list[tuple[int, int]]] = [[] for _ in range(0, len(ids), _STRETCH)]

    def _hits(self, texts: dict[str, Any]) -> dict[str, Any]:
        ids, page = np.divmod(_numbers(texts["id and page"]), 2**31)
        width, height = np.divmod(_numbers(texts["width and height"]), 2**31)
        pages, ticks = _numbers(texts["pages"]), _numbers(texts["time"])
        uri, key = _names(texts["location"], texts["member"], texts["key"])
        default_scores, areas = self._measures[ids].T
        return {
            **{"id": ids, "uri": uri, "page": page, "width": width, "height": height, "key": key},
            "rank": self.ranks[ids],
            "score": self._scores.take(self.ranks[ids], mode="clip"),
            "textuality": self._word_table.textuality(default_scores),
            "text_area": areas,
            "pages": pyarrow.array(pages, mask=pages == 1),
            "taken": _or_null(texts["taken"]),
            "time": pyarrow.array(ticks / _TICKS, mask=ticks < 0),
            **{
                name: _by_value(texts["canvas"], _canvas_field(name), _SCHEMA.field(name).type)
                for name in ("canvas", "canvas_box")
            },
        }

    def deal(self, texts: dict[str, Any]) -> None:
        hits = self._hits(texts)
        listed = np.flatnonzero(hits["rank"] != _UNLISTED)
        stretches = (hits["rank"][listed] // _STRETCH).astype(np.uint16)
        batch = pyarrow.record_batch(hits, self._schema).take(
            listed[stretches.argsort(stable=True)]
        )
        first = 0
        for places, count in zip(self._places, np.bincount(stretches).tolist(), strict=False):
            if count:
                data = batch.slice(first, count).serialize()
                places.append((self._spill.tell(), self._spill.write(data)))
                first += count

    def stretches(self) -> Iterator[Any]:
        for places in self._places:
            batches = []
            for offset, size in places:
                self._spill.seek(offset)
                data = pyarrow.py_buffer(self._spill.read(size))
                batches.append(pyarrow.ipc.read_record_batch(data, self._schema))
            table = pyarrow.Table.from_batches(batches).combine_chunks()
            order = np.empty(len(table), np.int32)
            order[np.asarray(table["rank"]) % _STRETCH] = np.arange(len(table))
            yield table.drop_columns("rank").take(order)


def _canvas_field(name: str) -> Callable[[str], Any]:
    return lambda stored: parts.canvas_fields(stored).get(name)


def _overlapped(items: Iterator[Any], consume: Callable[[Any], None]) -> None:
    """Consumes each item in another thread, while the next one is made."""
    with ThreadPoolExecutor(1) as pool:
        last: Future[None] = pool.submit(lambda: None)
        for item in items:
            last.result()
            last = pool.submit(consume, item)
        last.result()


def write_ranking(answer: Answer, file: IO[bytes]) -> None:
    """Writes the hits of a ranking by visual words. There must be some."""
    with tempfile.TemporaryFile() as spill:
        dealer = _Dealer(answer, spill)
        scans = (
            _scan(answer.connection, first)
            for first in range(0, len(dealer.ranks) - _SCANNED_IDS + 1, _SCANNED_IDS)
            if dealer.ranks[first : first + _SCANNED_IDS].min() != _UNLISTED
        )
        _overlapped(scans, dealer.deal)
        few_values = ["page", "width", "height", "pages"]
        with pyarrow.parquet.ParquetWriter(file, _SCHEMA, use_dictionary=few_values) as writer:
            _overlapped(dealer.stretches(), writer.write_table)
