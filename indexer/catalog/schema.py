"""The catalog's tables. A change here needs a revision in `migrations/`."""

from enum import IntEnum

import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

REVISION = "0003"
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
    UNCONFIRMED = 4
    """Its file has changed. The work holds if its bytes turn out to be the same."""
    REMOVED = 5
    """By the user. The row keeps it out until its bytes change."""


def _text(name: str, default: str = "") -> Column[str]:
    return Column(name, Text, nullable=False, server_default=default)


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=sql.false())


def _owner(name: str, table: str) -> Column[int]:
    return Column(name, Id, ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True)


head = sql.Table(
    "head",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("next_file", BigInteger, nullable=False),
    Column("next_image", BigInteger, nullable=False),
    _text("next_model"),  # That of a rebuild which has not ended.
    _flag("thorough"),
)

sources = sql.Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("location", Name, nullable=False, unique=True),
    _text("options", "{}"),  # JSON. It may hold a URL's secrets, and is never shown.
    # About how many files a job has yet to deal with; 0 once it has ended.
    Column("remaining", BigInteger, nullable=False, server_default="0"),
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
    _text("address"),  # The URL with its secrets, if it has any. It is never shown.
    sql.Index("ix_files_content", "stamp", "checksum"),
)

claims = sql.Table(
    "claims",  # The sources that hold a file, besides its `source_id`.
    metadata,
    _owner("file_id", "files"),
    Column("source_id", Integer, primary_key=True, index=True),
)

unindexed = sql.Table(
    "unindexed",  # What a listing met and `files` lacks.
    metadata,
    Column("location", Name, primary_key=True),
    Column("source_id", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("pending", Boolean, nullable=False),  # Otherwise skipped.
    Column("listing", BigInteger, nullable=False),  # The generation at which it was last met.
)

skipped_members = sql.Table(
    "skipped_members",
    metadata,
    _owner("file_id", "files"),
    Column("member", Name, primary_key=True),
    Column("reason", Text, nullable=False),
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
    # Of the file's or member's bytes. Null in rows of format 1, until their file is met again.
    Column("digest", LargeBinary, index=True),
    Column("taken", Text),
    Column("time", Float),
    _text("key"),
    _text("canvas"),
    sql.UniqueConstraint("file_id", "member", "page"),
)

segments = sql.Table(
    "segments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("mask", LargeBinary, nullable=False),  # A bit for each deleted image, or empty.
    _text("model"),
)

stages = sql.Table(
    "stages",
    metadata,
    Column("name", Text, primary_key=True),
    Column("model", Text, nullable=False),  # Empty until the stage has first been prepared.
    Column("least_score", Float, nullable=False, server_default="0"),
)

results = sql.Table(
    "results",
    metadata,
    _owner("image_id", "images"),
    Column("stage", Text, primary_key=True),
    Column("error", Text),
    Column("data", LargeBinary),
    _text("model"),
    sql.Index("ix_results_model", "stage", "model"),
)

queue = sql.Table(
    "queue",  # The images that a stage has yet to do.
    metadata,
    _owner("image_id", "images"),
    Column("stage", Text, primary_key=True),
    _flag("refresh"),  # An older result serves meanwhile.
    Column("error", Text),  # Why the last try failed, for a cause that may pass.
)

spare_results = sql.Table(
    "spare_results",  # Of replaced images, until the job ends: their bytes may have a new name.
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("page", Integer, primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

for _name, _column, _rare in (
    ("ix_files_incomplete", files.c.source_id, ~files.c.complete),
    ("ix_unindexed_pending", unindexed.c.source_id, unindexed.c.pending),
    ("ix_images_failed", images.c.id, images.c.error.is_not(None)),
    ("ix_results_failed", results.c.image_id, results.c.error.is_not(None)),
):
    sql.Index(_name, _column, sqlite_where=_rare, postgresql_where=_rare)
