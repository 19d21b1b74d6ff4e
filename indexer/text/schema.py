"""The catalog's tables for text search. A change here needs a revision in `migrations/`."""

import sqlalchemy as sql
from sqlalchemy import BigInteger, Column, ForeignKey, Text

from indexer.catalog.schema import Id, metadata

texts = sql.Table(
    "texts",
    metadata,
    Column("number", Id, primary_key=True),
    Column("image_id", Id, ForeignKey("images.id", ondelete="SET NULL"), index=True),
    sqlite_autoincrement=True,
)
"""A row each time an image is read. One without an image marks text that no longer counts."""

text_segments = sql.Table(
    "text_segments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
)
"""A file for the texts numbered from `first` to `last`."""
