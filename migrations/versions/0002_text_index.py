"""The text index moves from the database's full-text search into segments of its own."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import BigInteger, Integer, Text

revision = "0002"
down_revision = "0001"

Id = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP TRIGGER line_added")
        op.execute("DROP TRIGGER line_deleted")
        op.execute("DROP TABLE line_triples")
    op.drop_table("lines")
    op.create_table(
        "texts",
        sql.Column("number", Id, primary_key=True),
        sql.Column("image_id", Id, sql.ForeignKey("images.id", ondelete="SET NULL"), index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "text_segments",
        sql.Column("name", Text, primary_key=True),
        *(
            sql.Column(name, BigInteger, nullable=False)
            for name in ("first", "last", "documents", "size")
        ),
    )
    op.execute(
        "INSERT INTO texts (image_id) SELECT image_id FROM results "
        "WHERE stage = 'read' AND data IS NOT NULL ORDER BY image_id"
    )
