"""The catalog's tables. A change here needs a revision in `migrations/`."""

from enum import IntEnum

import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

REVISION = "0002"
metadata = sql.MetaData()

# SQLite makes only an INTEGER key the row's own address.
Id = BigInteger().with_variant(Integer(), "sqlite")
# Compared by bytes, so that what lies below a folder is one range.
Name = Text().with_variant(Text(collation="C"), "postgresql")


class State(IntEnum):
    STALE = 0
    """To be done again, and deleted if its file turns out to hold it no longer."""
    DONE = 1
    FAILED = 2
    """For good: until its file changes, or a retry is asked for."""
    INTERRUPTED = 3
    """By an error that may pass, so every run tries it again."""


head = sql.Table(
    "head",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("next_file", BigInteger, nullable=False),
    Column("next_image", BigInteger, nullable=False),
)

sources = sql.Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("location", Name, nullable=False, unique=True),
)

files = sql.Table(
    "files",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("location", Name, nullable=False, unique=True),
    Column("source_id", Integer, nullable=False, index=True),
    Column("stamp", Text, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("complete", Boolean, nullable=False),
    sql.Index("ix_files_content", "stamp", "checksum"),
)

images = sql.Table(
    "images",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("file_id", Id, ForeignKey("files.id", ondelete="CASCADE"), nullable=False),
    Column("member", Name, nullable=False),
    Column("page", Integer, nullable=False),
    Column("pages", Integer, nullable=False),
    Column("member_offset", BigInteger, nullable=False),
    Column("member_size", BigInteger, nullable=False),
    Column("state", Integer, nullable=False),
    Column("error", Text),
    Column("width", Integer),
    Column("height", Integer),
    Column("score", Float),
    Column("text_area", Float),
    sql.UniqueConstraint("file_id", "member", "page"),
)

segments = sql.Table(
    "segments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("mask", LargeBinary, nullable=False),  # A bit for each deleted image, or empty.
)

stages = sql.Table(
    "stages",
    metadata,
    Column("name", Text, primary_key=True),
    Column("model", Text, nullable=False),
)

results = sql.Table(
    "results",
    metadata,
    Column("image_id", Id, ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("error", Text),
    Column("data", LargeBinary),
)

for _name, _column, _rare in (
    ("ix_files_incomplete", files.c.source_id, ~files.c.complete),
    ("ix_images_failed", images.c.id, images.c.error.is_not(None)),
    ("ix_results_failed", results.c.image_id, results.c.error.is_not(None)),
):
    sql.Index(_name, _column, sqlite_where=_rare, postgresql_where=_rare)
