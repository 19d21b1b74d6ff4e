"""The first catalog."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import BigInteger, Boolean, Float, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

Id = BigInteger().with_variant(Integer(), "sqlite")
Name = Text().with_variant(Text(collation="C"), "postgresql")


def required(name: str, *definition: object, **options: object) -> sql.Column:
    return sql.Column(name, *definition, nullable=False, **options)


def key() -> sql.Column:
    return required("id", Id, primary_key=True, autoincrement=False)


def owner(name: str, table: str, **options: object) -> sql.Column:
    return required(name, Id, sql.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def upgrade() -> None:
    counters = (required(name, BigInteger) for name in ("generation", "next_file", "next_image"))
    op.create_table(
        "head", required("identity", Text, primary_key=True), required("model", Text), *counters
    )
    op.create_table(
        "sources",
        required("id", Integer, primary_key=True),
        required("location", Name, unique=True),
    )
    op.create_table(
        "files",
        key(),
        required("location", Name, unique=True),
        required("source_id", Integer, index=True),
        required("stamp", Text),
        required("checksum", BigInteger),
        required("complete", Boolean),
        sql.Index("ix_files_content", "stamp", "checksum"),
    )
    op.create_table(
        "images",
        key(),
        owner("file_id", "files"),
        required("member", Name),
        *(required(name, Integer) for name in ("page", "pages")),
        *(required(name, BigInteger) for name in ("member_offset", "member_size")),
        required("state", Integer),
        sql.Column("error", Text),
        *(sql.Column(name, Integer) for name in ("width", "height")),
        *(sql.Column(name, Float) for name in ("score", "text_area")),
        sql.UniqueConstraint("file_id", "member", "page"),
    )
    op.create_table(
        "segments", required("name", Text, primary_key=True), required("mask", LargeBinary)
    )
    op.create_table("stages", required("name", Text, primary_key=True), required("model", Text))
    op.create_table(
        "results",
        owner("image_id", "images", primary_key=True),
        required("stage", Text, primary_key=True),
        sql.Column("error", Text),
        sql.Column("data", LargeBinary),
    )
    op.create_table(
        "lines",
        key(),
        owner("image_id", "images", index=True),
        required("folded", Text),
        required("triples", Text),
    )
    failed = sql.column("error").is_not(None)
    for name, table, column, rare in (
        ("ix_files_incomplete", "files", "source_id", ~sql.column("complete", Boolean)),
        ("ix_images_failed", "images", "id", failed),
        ("ix_results_failed", "results", "image_id", failed),
    ):
        op.create_index(name, table, [column], sqlite_where=rare, postgresql_where=rare)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("CREATE INDEX line_triples ON lines USING gin (to_tsvector('simple', triples))")
        return
    op.execute(
        "CREATE VIRTUAL TABLE line_triples USING fts5"
        "(triples, content=lines, content_rowid=id, tokenize=ascii, prefix=2, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER line_added AFTER INSERT ON lines BEGIN "
        "INSERT INTO line_triples(rowid, triples) VALUES (new.id, new.triples); END"
    )
    op.execute(
        "CREATE TRIGGER line_deleted AFTER DELETE ON lines BEGIN "
        "INSERT INTO line_triples(line_triples, rowid, triples) "
        "VALUES ('delete', old.id, old.triples); END"
    )
