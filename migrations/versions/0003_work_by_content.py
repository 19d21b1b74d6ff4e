"""Work by content, an account of every file, and URLs without their secrets."""

import json

import sqlalchemy as sql
from alembic import context, op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, Text

from detector.common.urls import public, redacted
from detector.word_table import WordTable
from indexer.segments.ranking import score_range

revision = "0003"
down_revision = "0002"

Id = BigInteger().with_variant(Integer(), "sqlite")
Name = Text().with_variant(Text(collation="C"), "postgresql")
LEAST_READ_TEXTUALITY = 0.02


def required(name: str, kind: object, default: object = None) -> Column:
    return Column(name, kind, nullable=False, server_default=default)


def key(name: str, *definition: object, **options: object) -> Column:
    return Column(name, *definition, primary_key=True, **options)


def owner(name: str, table: str) -> Column:
    return key(name, Id, sql.ForeignKey(f"{table}.id", ondelete="CASCADE"))


def run(statement: str, **values: object) -> sql.CursorResult:
    return op.get_bind().execute(sql.text(statement), values)


def upgrade() -> None:
    add_columns()
    add_tables()
    run("UPDATE segments SET model = (SELECT model FROM head)")
    run("UPDATE results SET model = (SELECT model FROM stages WHERE name = results.stage)")
    op.create_index("ix_images_digest", "images", ["digest"])
    op.create_index("ix_results_model", "results", ["stage", "model"])
    hide_secrets()
    claim_nested_files()
    queue_unfinished_stages()


def add_columns() -> None:
    for table, columns in {
        "head": [required("next_model", Text, ""), required("thorough", Boolean, sql.false())],
        "sources": [required("options", Text, "{}"), required("remaining", BigInteger, "0")],
        "files": [required("address", Text, "")],
        "images": [
            Column("digest", LargeBinary),
            Column("taken", Text),
            Column("time", Float),
            required("key", Text, ""),
            required("canvas", Text, ""),
        ],
        "segments": [required("model", Text, "")],
        "stages": [required("least_score", Float, "0")],
        "results": [required("model", Text, "")],
    }.items():
        for column in columns:
            op.add_column(table, column)


def add_tables() -> None:
    op.create_table("claims", owner("file_id", "files"), key("source_id", Integer, index=True))
    op.create_table(
        "unindexed",
        key("location", Name),
        required("source_id", Integer),
        required("reason", Text),
        required("pending", Boolean),
        required("listing", BigInteger),
    )
    rare = sql.column("pending", Boolean)
    op.create_index(
        "ix_unindexed_pending", "unindexed", ["source_id"], sqlite_where=rare, postgresql_where=rare
    )
    op.create_table(
        "skipped_members", owner("file_id", "files"), key("member", Name), required("reason", Text)
    )
    op.create_table(
        "queue",
        owner("image_id", "images"),
        key("stage", Text),
        required("refresh", Boolean, sql.false()),
        Column("error", Text),
    )
    op.create_table(
        "spare_results",
        key("digest", LargeBinary),
        key("page", Integer),
        key("stage", Text),
        required("model", Text),
        required("data", LargeBinary),
    )


def hide_secrets() -> None:
    """A URL that was indexed under two signatures stays two rows, until its list is read again."""
    for table, column, stored in (
        ("files", "address", str),
        ("sources", "options", lambda url: json.dumps({"address": url})),
    ):
        urls = f"SELECT id, location FROM {table} WHERE lower(location) LIKE '%_://%' ORDER BY id"
        for row, url in run(urls).all():
            if (location := public(url)) != url:
                if run(f"SELECT 1 FROM {table} WHERE location = :l", l=location).first():
                    location += f"#{row}"
                change = f"UPDATE {table} SET location = :l, {column} = :secret WHERE id = :id"
                run(change, l=location, secret=stored(url), id=row)
    for table in ("images", "results"):
        for (error,) in run(f"SELECT DISTINCT error FROM {table} WHERE error LIKE '%://%'").all():
            run(
                f"UPDATE {table} SET error = :new WHERE error = :old",
                new=redacted(error),
                old=error,
            )


def claim_nested_files() -> None:
    for source, location in run("SELECT id, location FROM sources").all():
        run(
            "INSERT INTO claims SELECT id, CAST(:id AS INTEGER) FROM files WHERE source_id <> :id "
            "AND (location = :own OR (location >= :first AND location < :past))",
            id=source,
            own=location,
            first=location + "/",
            past=location + "0",
        )


def queue_unfinished_stages() -> None:
    if model := run("SELECT model FROM head").scalar():
        word_table = WordTable.load(context.config.attributes["models"] / model)
        least = float(score_range(word_table, LEAST_READ_TEXTUALITY, 1)[0])
        run("UPDATE stages SET least_score = :least WHERE name = 'read'", least=least)
    run(
        "INSERT INTO queue (image_id, stage) SELECT images.id, stages.name FROM images, stages "
        "WHERE images.score >= stages.least_score AND NOT EXISTS "
        "(SELECT 1 FROM results WHERE image_id = images.id AND stage = stages.name)"
    )
