"""The catalog's tables for text search. A change here needs a revision in `migrations/`."""

import sqlalchemy as sql
from sqlalchemy import Column, ForeignKey, Text

from indexer.catalog.schema import Id, metadata

LINE_BITS = 20
"""A line's id is its image's, shifted by this much, plus its place in the image."""

lines = sql.Table(
    "lines",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("image_id", Id, ForeignKey("images.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("folded", Text, nullable=False),
    Column("triples", Text, nullable=False),
)

FULL_TEXT = {
    "sqlite": [
        "CREATE VIRTUAL TABLE line_triples USING fts5"
        "(triples, content=lines, content_rowid=id, tokenize=ascii, prefix=2, columnsize=0)",
        "CREATE TRIGGER line_added AFTER INSERT ON lines BEGIN "
        "INSERT INTO line_triples(rowid, triples) VALUES (new.id, new.triples); END",
        "CREATE TRIGGER line_deleted AFTER DELETE ON lines BEGIN "
        "INSERT INTO line_triples(line_triples, rowid, triples) "
        "VALUES ('delete', old.id, old.triples); END",
    ],
    "postgresql": ["CREATE INDEX line_triples ON lines USING gin (to_tsvector('simple', triples))"],
}
