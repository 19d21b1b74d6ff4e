"""An image's stored lines into the text index."""

import json

import sqlalchemy as sql

from indexer.catalog.queries import insert_rows
from indexer.text.folding import searchable, trigrams
from indexer.text.schema import LINE_BITS, lines


def index_lines(connection: sql.Connection, image: int, data: bytes) -> None:
    """Replaces the image's rows in the text index by those of `data`, its lines as JSON."""
    connection.execute(lines.delete().where(lines.c.image_id == image))
    texts = [
        (number, searchable(line["text"]))
        for number, line in enumerate(json.loads(data))
        if line["text"]
    ]
    rows = [
        ((image << LINE_BITS) + number, image, text, " ".join(trigrams(text + " ")))
        for number, text in texts
    ]
    insert_rows(connection, lines, rows)
