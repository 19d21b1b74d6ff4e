"""Made-up records, put into an index by the real writer without any pixels."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from detector.summary import Summary
from detector.word_table import Bag
from indexer.catalog import schema
from indexer.catalog.queries import insert_rows, upsert
from indexer.job.work import Page
from indexer.job.writer import Writer
from indexer.sources.parts import Part
from indexer.text.postings import reindex
from indexer.text.stored import READ

BLANK = Summary(1000, 1000, 1, 0, 1, Bag(np.zeros(0, np.uint16), np.zeros(0, np.uint8)))
_MODEL = "synthetic"


def add_image(
    writer: Writer, summary: Summary = BLANK, digest: bytes = b"", taken: str | None = None
) -> int:
    """Returns the new image's id, in an index that holds only such images."""
    number = writer.next_file
    location = f"/synthetic/{number // 1000:05}/{number:08}.jpg"
    part = Part(location, f"{number}:0", page=1, digest=digest or number.to_bytes(16))
    file = writer.add_file(location, 1, part.stamp, number)
    writer.put(file.id, Page(part, 1, (summary,), taken))
    writer.update_file(file._replace(complete=True))
    return number


def level_lines(texts: Sequence[str], height: int = 20) -> list[dict[str, Any]]:
    """Returns lines one below another, whose letters are 10 pixels wide."""
    return [
        {"polygon": [[0, y], [x, y], [x, y + height], [0, y + height]], "score": 1, "text": text}
        for number, text in enumerate(texts)
        for x, y in [(10 * len(text), number * height)]
    ]


def store_lines(writer: Writer, pages: Iterable[tuple[int, list[dict[str, Any]]]]) -> None:
    """Stores the lines of some images as if they had been read, in place of any before."""
    writer.flush()
    connection, results = writer.connection, schema.results
    connection.execute(
        upsert(connection, schema.stages).values(name=READ, model=_MODEL).on_conflict_do_nothing()
    )
    rows = [(image, READ, None, json.dumps(lines).encode(), _MODEL) for image, lines in pages]
    ids = [row[0] for row in rows]
    connection.execute(schema.queue.delete().where(schema.queue.c.image_id.in_(ids)))
    connection.execute(results.delete().where(results.c.image_id.in_(ids), results.c.stage == READ))
    insert_rows(connection, results, rows)
    reindex(connection, *ids)
